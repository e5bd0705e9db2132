/* An OpenGL that does nothing, unless the app gives it something to do in a swap. */
void (*in_swap)(void);
void glXSwapBuffers(void *display, unsigned long window) {
  if (in_swap) in_swap();
}
void glFinish(void) {}
