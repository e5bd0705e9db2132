/* Draws 40 quick frames, and 20 slow ones in a window that replaces the first: new_window glx|egl before|after|never */
#include "gl.h"

#include <unistd.h>

static void destroy(void *window) {
  IS_GLX ? (void)XDestroyWindow(x11, (Window)window) : (void)eglDestroySurface(egl, window);
}

int main(int count, char **words) {
  REQUIRE(count == 3);
  api = words[1], way = "link";
  open_display();
  void *context = new_context(NULL), *first = new_window();
  make_current(first, context);
  swap(first, 40);
  usleep(400000);
  void *second = new_window();
  make_current(second, context);
  if (IS(words[2], "before")) destroy(first);
  for (int frame = 0; frame < 20; frame++) {
    swap(second, 1);
    if (frame == 0 && IS(words[2], "after")) destroy(first);
    usleep(IS(words[2], "never") ? 150000 : 50000);
  }
  destroy_context(context);
}
