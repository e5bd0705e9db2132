/* Clears and swaps a window as often as it is told to. The window is small, so that the software
 * rasteriser does not drown what a hook costs. With a second argument, each 100th frame spins for 50 ms. */
#include <GL/glx.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifndef SIZE
#define SIZE 32, 32
#endif

int main(int count, char **words) {
  Display *x11 = XOpenDisplay(NULL);
  if (!x11 || count < 2) return 1;
  XVisualInfo *visual = glXChooseVisual(x11, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
  Window root = DefaultRootWindow(x11);
  XSetWindowAttributes attributes = {.colormap = XCreateColormap(x11, root, visual->visual, AllocNone)};
  Window window = XCreateWindow(x11, root, 0, 0, SIZE, 0, visual->depth, InputOutput, visual->visual,
                                CWColormap, &attributes);
  XMapWindow(x11, window);
  glXMakeCurrent(x11, window, glXCreateContext(x11, visual, NULL, True));
  for (int frame = atoi(words[1]); frame > 0; frame--) {
    if (count > 2 && frame % 100 == 0) {
      for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {}
    }
    glClearColor(frame % 2, 0, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glXSwapBuffers(x11, window);
#ifdef PAUSE_US
    usleep(PAUSE_US);
#endif
  }
}
