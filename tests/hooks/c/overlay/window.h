/* A window of 400 x 300 that prints the code of each key, and has a slow frame at each H. */
#include <X11/Xlib.h>
#include <X11/keysym.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), exit(9)))

static Display *x11;
static int width = 400, height = 300;

static Window open_window(Visual *visual) {
  Window root = DefaultRootWindow(x11);
  XSetWindowAttributes attributes = {.colormap = XCreateColormap(x11, root, visual, AllocNone),
                                     .event_mask = KeyPressMask | KeyReleaseMask | StructureNotifyMask};
  Window window = XCreateWindow(x11, root, 0, 0, width, height, 0, 24, InputOutput, visual,
                                CWColormap | CWEventMask, &attributes);
  XMapWindow(x11, window);
  return window;
}

__attribute__((noinline)) static void rebuild_navmesh(void) {
  for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;) {
    for (volatile int step = 0; step < 100000; step++) {}
  }
}

/* Paces the frames too. Returns 0 after a Q. */
static int handle_events(void) {
  usleep(15000);
  for (XEvent event; XPending(x11);) {
    XNextEvent(x11, &event);
    if (event.type == ConfigureNotify) width = event.xconfigure.width, height = event.xconfigure.height;
    if (event.type != KeyPress) continue;
    KeySym key = XLookupKeysym(&event.xkey, 0);
    printf("%s\n", XKeysymToString(key)), fflush(stdout);
    if (key == XK_h) rebuild_navmesh();
    if (key == XK_q) return 0;
  }
  return 1;
}
