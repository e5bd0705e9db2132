/* Draws on Wayland, closes its display, and does so once more. Its argument is the number of frames in all. */
#include <EGL/egl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wayland-client.h>
#include <wayland-egl.h>

static struct wl_compositor *compositor;

static void on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface, uint32_t version) {
  (void)data, (void)version;
  if (strcmp(interface, "wl_compositor") == 0) compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 1);
}

static void draw(int frames) {
  struct wl_display *wayland = wl_display_connect(NULL);
  wl_registry_add_listener(wl_display_get_registry(wayland), &(struct wl_registry_listener){.global = on_global}, NULL);
  wl_display_roundtrip(wayland);
  struct wl_surface *window = wl_compositor_create_surface(compositor);
  struct wl_egl_window *native = wl_egl_window_create(window, 32, 32);

  EGLDisplay egl = eglGetDisplay((EGLNativeDisplayType)wayland);
  EGLConfig config;
  eglInitialize(egl, NULL, NULL);
  eglChooseConfig(egl, (EGLint[]){EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT, EGL_NONE}, &config, 1, &(EGLint){0});
  EGLSurface surface = eglCreateWindowSurface(egl, config, (EGLNativeWindowType)native, NULL);
  eglMakeCurrent(egl, surface, surface, eglCreateContext(egl, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE}));
  eglSwapInterval(egl, 0);
  while (frames-- > 0) eglSwapBuffers(egl, surface);

  eglMakeCurrent(egl, NULL, NULL, NULL);
  eglTerminate(egl);
  wl_egl_window_destroy(native);
  wl_surface_destroy(window);
  printf("%d\n", wl_display_roundtrip(wayland) >= 0);
  wl_display_disconnect(wayland);
}

int main(int count, char **words) {
  if (count < 2) return 2;
  draw(atoi(words[1]) / 2), draw(atoi(words[1]) / 2);
  puts("done");
}
