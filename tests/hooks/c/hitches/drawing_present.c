/* A driver that shows each frame through X11's Present extension, one at each refresh, and numbers them as Mesa does. */
#include <stdlib.h>
#include <xcb/present.h>

#include "drawing.h"

static xcb_connection_t *x11;
static xcb_window_t window;
static xcb_pixmap_t pixmap;

void *glXCreateContext(void) { return &x11; }

void glXSwapBuffers(void *display, unsigned long drawable) {
  static uint32_t serial;
  static uint64_t refresh;
  xcb_present_pixmap(display, drawable, pixmap, ++serial, 0, 0, 0, 0, 0, 0, 0, 0, refresh + 1, 0, 0, 0, NULL);
  xcb_flush(display);
  xcb_present_complete_notify_event_t *shown = (void *)xcb_wait_for_event(display);
  refresh = shown->msc;
  free(shown);
}

void drawing_start(void) {
  glXCreateContext();
  x11 = xcb_connect(NULL, NULL);
  xcb_screen_t *screen = xcb_setup_roots_iterator(xcb_get_setup(x11)).data;
  xcb_create_window(x11, 0, window = xcb_generate_id(x11), screen->root, 0, 0, 32, 32, 0, 0, 0, 0, NULL);
  xcb_create_pixmap(x11, screen->root_depth, pixmap = xcb_generate_id(x11), window, 32, 32);
  xcb_map_window(x11, window);
  xcb_present_select_input(x11, xcb_generate_id(x11), window, XCB_PRESENT_EVENT_MASK_COMPLETE_NOTIFY);
}

void drawing_present(void) { glXSwapBuffers(x11, window); }

void drawing_heavy(void) {}
void drawing_compile(void) {}
void drawing_leak(void) {}
