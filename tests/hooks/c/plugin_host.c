/* Runs gl_app as a plug-in, whose OpenGL nobody else can see, and then closes it. */
#include <dlfcn.h>

int main(int count, char **words) {
  void *plugin = dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL);
  int (*run)(int, char **) = dlsym(plugin, "run");
  return run(count, words) || dlclose(plugin);
}
