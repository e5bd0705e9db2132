/* Sends an app's frames, zones, gauges and markers to `frametare record`. Link with -lframetare_c.
 *
 * Any thread may call these, but no signal handler. The first call starts one background thread.
 * After that no call blocks or does I/O, and a recorder that stalls or dies cannot hurt the app.
 * Names are UTF-8, and are copied. One of over 200 bytes is cut. A call with a null name does nothing.
 */
#ifndef FRAMETARE_H
#define FRAMETARE_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The units of a gauge. */
enum {
  FRAMETARE_NUMBER = 0,
  FRAMETARE_COUNT = 1,
  FRAMETARE_BYTES = 2,
  FRAMETARE_PERCENT = 3,
  FRAMETARE_MILLISECONDS = 4,
  FRAMETARE_FPS = 5
};

/* Sends a frame that the app has just presented, in the stream named "frames". */
void frametare_frame(void);

/* Sends a frame that the app has just presented, in the window that it calls `stream`. */
void frametare_frame_of(const char *stream);

/* Says that this thread has nothing to draw in any of its windows, and is about to wait for input. The time until
 * frametare_idle_end is then no freeze, and no part of a frame. It counts only for the streams whose frames this thread sends. */
void frametare_idle_begin(void);

/* Says that the wait is over. */
void frametare_idle_end(void);

/* Times this thread's code from here to its next frametare_zone_end. Zones nest, up to 256 deep. */
void frametare_zone_begin(const char *name);

/* Ends the innermost zone that this thread has begun. */
void frametare_zone_end(void);

/* Names this moment, such as "level starts". */
void frametare_marker(const char *name);

/* Sends the current value of a plain number. */
void frametare_gauge(const char *name, double value);

/* Sends the current value of something that has one of the units above. Any other is a plain number. */
void frametare_gauge_in(const char *name, int unit, double value);

/* Whether a recorder is listening. Use it to skip work that only feeds these calls. */
bool frametare_is_recording(void);

/* Waits until all has been sent, or for 200 ms. A normal exit does this by itself. */
void frametare_flush(void);

#ifdef __cplusplus
}
#endif

#endif
