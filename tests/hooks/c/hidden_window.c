/* Draws 40 frames, and waits for a frame callback. A surface with no role is never shown, so none comes. */
#include <EGL/egl.h>
#include <string.h>
#include <unistd.h>
#include <wayland-client.h>
#include <wayland-egl.h>

static struct wl_compositor *compositor;

static void on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface, uint32_t version) {
  (void)data, (void)version;
  if (strcmp(interface, "wl_compositor") == 0) compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 1);
}

static void on_frame(void *data, struct wl_callback *callback, uint32_t time_ms) {
  (void)data, (void)callback, (void)time_ms;
  _exit(1);
}

int main(void) {
  struct wl_display *wayland = wl_display_connect(NULL);
  wl_registry_add_listener(wl_display_get_registry(wayland), &(struct wl_registry_listener){.global = on_global}, NULL);
  wl_display_roundtrip(wayland);
  struct wl_surface *window = wl_compositor_create_surface(compositor);

  EGLDisplay egl = eglGetDisplay((EGLNativeDisplayType)wayland);
  EGLConfig config;
  eglInitialize(egl, NULL, NULL);
  eglChooseConfig(egl, (EGLint[]){EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE}, &config, 1, &(EGLint){0});
  EGLSurface surface = eglCreateWindowSurface(egl, config, (EGLNativeWindowType)wl_egl_window_create(window, 32, 32), NULL);
  eglMakeCurrent(egl, surface, surface, eglCreateContext(egl, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE}));
  eglSwapInterval(egl, 0);

  static const struct wl_callback_listener listener = {on_frame};
  for (int frame = 1; frame <= 40; frame++) {
    if (frame == 40) wl_callback_add_listener(wl_surface_frame(window), &listener, NULL);
    usleep(5000);
    eglSwapBuffers(egl, surface);
  }
  while (wl_display_dispatch(wayland) >= 0) {}
}
