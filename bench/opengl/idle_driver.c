/* An OpenGL that does nothing. */
void glXSwapBuffers(void *display, unsigned long window) {}
void glFinish(void) {}
