/* An OpenGL whose swap does nothing. */
void glXSwapBuffers(void *display, unsigned long window) {}
