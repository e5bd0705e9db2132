/* The least that a hook must do to split a frame: it reads the clocks, and keeps nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

void glXSwapBuffers(void *display, unsigned long window) {
  static void (*swap)(void *, unsigned long);
  if (!swap) swap = dlsym(RTLD_NEXT, "glXSwapBuffers");
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  swap(display, window);
  clock_gettime(CLOCK_MONOTONIC, &time);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
}
