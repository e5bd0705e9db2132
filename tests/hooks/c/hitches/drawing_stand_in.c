/* Draws with a driver that does nothing, and so has no threads and suits any sanitizer. */
#include "drawing.h"

static _Thread_local char window;

void *glXCreateContext(void *display, void *visual, void *share, int is_direct) {
  (void)display, (void)visual, (void)share, (void)is_direct;
  return &window;
}

void glXSwapBuffers(void *display, void *drawable) { (void)display, (void)drawable; }

void drawing_start(void) { glXCreateContext(0, 0, 0, 1); }

/* Each thread has a window of its own. */
void drawing_present(void) { glXSwapBuffers(0, &window); }

void drawing_heavy(void) {}
void drawing_compile(void) {}
void drawing_leak(void) {}
