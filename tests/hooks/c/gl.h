/* Windows and contexts for a test program, through GLX or EGL, and each way of finding a function. */
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glx.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *api, *way;

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), exit(9)))
#define IS(word, text) (strcmp(word, text) == 0)
#define IS_GLX IS(api, "glx")

#ifdef LINKED
#define F(name) name
#else
#define F(name) ((__typeof__(&name))find(#name))

static void *find(const char *name) {
  int is_global = IS(way, "default") || IS(way, "next");
  int flags = RTLD_NOW | (is_global ? RTLD_GLOBAL : RTLD_LOCAL);
  int of_egl = name[0] == 'e' || (IS(way, "proc-address") && !IS_GLX);
  void *library = dlopen(of_egl ? "libEGL.so.1" : "libGL.so.1", flags);
  void *found;
  if (IS(way, "proc-address")) {
    void *(*get)(const char *) = dlsym(library, of_egl ? "eglGetProcAddress" : "glXGetProcAddressARB");
    found = get(name);
  } else {
    found = dlsym(IS(way, "default") ? RTLD_DEFAULT : IS(way, "next") ? RTLD_NEXT : library, name);
  }
  REQUIRE(found);
  return found;
}
#endif

static Display *x11;
static XVisualInfo *visual;
static EGLDisplay egl;
static EGLConfig config;

static void open_display(void) {
  REQUIRE((x11 = XOpenDisplay(NULL)));
  if (IS_GLX) {
    REQUIRE((visual = F(glXChooseVisual)(x11, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None})));
    return;
  }
  int count;
  egl = F(eglGetDisplay)(x11);
  REQUIRE(F(eglInitialize)(egl, NULL, NULL));
  REQUIRE(F(eglBindAPI)(IS(api, "gles") ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
  EGLint wanted[] = {EGL_RED_SIZE, 8, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT | EGL_OPENGL_ES2_BIT, EGL_NONE};
  REQUIRE(F(eglChooseConfig)(egl, wanted, &config, 1, &count) && count == 1);
}

static void *new_window(void) {
  Window root = DefaultRootWindow(x11);
  Visual *look = IS_GLX ? visual->visual : DefaultVisual(x11, 0);
  XSetWindowAttributes attributes = {.colormap = XCreateColormap(x11, root, look, AllocNone)};
  Window window = XCreateWindow(x11, root, 0, 0, 32, 32, 0, 24, InputOutput, look, CWColormap, &attributes);
  XMapWindow(x11, window);
  return IS_GLX ? (void *)window : F(eglCreateWindowSurface)(egl, config, window, NULL);
}

static void *new_context(void *share) {
  EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
  return IS_GLX ? (void *)F(glXCreateContext)(x11, visual, share, True)
                : F(eglCreateContext)(egl, config, share, version);
}

static void make_current(void *window, void *context) {
  REQUIRE(IS_GLX ? F(glXMakeCurrent)(x11, (Window)window, context)
                 : (int)F(eglMakeCurrent)(egl, window, window, context));
}

static void destroy_context(void *context) {
  IS_GLX ? F(glXDestroyContext)(x11, context) : (void)F(eglDestroyContext)(egl, context);
}

static void swap(void *window, int times) {
  while (times-- > 0) {
    F(glClear)(GL_COLOR_BUFFER_BIT);
    IS_GLX ? F(glXSwapBuffers)(x11, (Window)window) : (void)F(eglSwapBuffers)(egl, window);
  }
}
