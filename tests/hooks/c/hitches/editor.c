/* Waits for input, and draws a cursor's blink every 500 ms. It works on the key "a" and on a click for 100 ms, and then
 * draws. Other keys draw nothing. With an argument it draws all the time, and takes its input at the start of each frame. */
#define LINKED
#include <poll.h>
#include <time.h>

#include "../gl.h"

static long now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void work(void) {
  for (long end_ms = now_ms() + 100; now_ms() < end_ms;) {}
}

int main(int count, char **words) {
  (void)words;
  api = "glx", way = "link";
  open_display();
  void *window = new_window(), *context = new_context(NULL);
  make_current(window, context);
  XSelectInput(x11, (Window)window, KeyPressMask | ButtonPressMask);
  swap(window, 12);
  for (long blink_ms = now_ms() + 500;;) {
    int must_draw = count > 1;
    if (!must_draw && !XPending(x11) && blink_ms > now_ms()) {
      poll(&(struct pollfd){ConnectionNumber(x11), POLLIN, 0}, 1, blink_ms - now_ms());
    }
    while (XPending(x11)) {
      XEvent event;
      XNextEvent(x11, &event);
      KeySym key = event.type == KeyPress ? XLookupKeysym(&event.xkey, 0) : 0;
      if (key == 'q') return destroy_context(context), 0;
      must_draw |= key == 'a' || (event.type == ButtonPress && event.xbutton.button == 1);
    }
    if (must_draw) work();
    if (now_ms() >= blink_ms) blink_ms += 500, must_draw = 1;
    /* Xlib reads the events that have come meanwhile, and the app has not seen them. */
    if (must_draw) XSync(x11, False), swap(window, 1);
  }
}
