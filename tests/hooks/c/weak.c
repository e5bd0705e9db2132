/* Says whether it finds OpenGL, in the way of a program that can do without. */
#include <stdio.h>

extern void glXSwapBuffers(void) __attribute__((weak));
extern void eglGetProcAddress(void) __attribute__((weak));

int main(void) { puts(glXSwapBuffers || eglGetProcAddress ? "OpenGL" : "no OpenGL"); }
