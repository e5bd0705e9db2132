/* Runs gl_app as a plug-in, whose OpenGL nobody else can see, and then closes it. */
#define _GNU_SOURCE
#include <dlfcn.h>

#ifndef BINDING
#define BINDING RTLD_NOW
#endif

int main(int count, char **words) {
  void *plugin = dlopen("./plugin.so", BINDING);
  int (*run)(int, char **) = dlsym(plugin, "run");
  return run(count, words) || dlclose(plugin);
}
