/* No graphics: the app sends its own frames. */
#include "../../../../crates/frametare-c/include/frametare.h"
#include "drawing.h"

#include <unistd.h>

void drawing_start(void) {
  while (!frametare_is_recording()) usleep(1000);
}

void drawing_present(void) { frametare_frame(); }
void drawing_heavy(void) {}
void drawing_compile(void) {}
void drawing_leak(void) {}
