/* Prints what look-ups find. As a preloaded library, it wraps `puts` instead. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef PRELOADED
int puts(const char *text) {
  int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
  printf("wrapped, and the next swap is %s: ", dlsym(RTLD_NEXT, "eglSwapBuffers") ? "there" : "absent");
  return next == puts ? next("itself") : next(text);
}
#else
static void show(const char *where, void *handle, const char *name) {
  void *found = dlsym(handle, name);
  const char *error = dlerror();
  printf("%s %s: %s, %s\n", where, name, found ? "found" : "null", error ? strstr(error, "undefined") : "no error");
}

static void show_all(const char *where, void *handle) {
  const char *names[] = {"printf", "g", "", "glXSwapBuffers", "eglSwapBuffers", "eglGetProcAddress",
                         "eglSwapBuffersWithDamageKHR", "glTexImage2D", "glNoSuchFunction"};
  for (unsigned index = 0; index < sizeof names / sizeof *names; index++) show(where, handle, names[index]);
}

static void show_global(void) {
  show_all("default", RTLD_DEFAULT);
  show_all("next", RTLD_NEXT);
  show_all("program", dlopen(NULL, RTLD_NOW));
  puts("text");
}

int main(void) {
  show_global();
  void *egl = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
  show_all("libEGL", egl);
  show_global();
  void *(*get)(const char *) = dlsym(egl, "eglGetProcAddress");
  printf("%d %d\n", get("eglNoSuchFunction") != NULL, get("eglSwapBuffers") == get("eglSwapBuffers"));
  dlopen("libEGL.so.1", RTLD_NOW | RTLD_GLOBAL);
  show_global();
}
#endif
