/* Draws 40 frames, each with the load that its argument names: "shader", "finish" (that shader, and a wait for the GPU),
 * "sleep" or "spin". With "hitch", one frame in 20 has the shader many times over. It prints the load's mean ms. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "drawing.h"

enum { FRAMES = 40 };

__attribute__((weak)) void glFinish(void);

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(int count, char **words) {
  if (count < 2) return 2;
  drawing_start();
  drawing_shade();
  drawing_present();
  double total_ms = 0;
  for (int frame = 1; frame <= FRAMES; frame++) {
    double start_ms = now_ms();
    if (!strcmp(words[1], "shader") || !strcmp(words[1], "finish")) drawing_shade();
    if (!strcmp(words[1], "finish") && glFinish) glFinish();
    if (!strcmp(words[1], "sleep")) usleep(37000);
    while (!strcmp(words[1], "spin") && now_ms() < start_ms + 37) {}
    if (!strcmp(words[1], "hitch")) usleep(5000);
    for (int layer = 0; !strcmp(words[1], "hitch") && frame == FRAMES / 2 && layer < 10; layer++) drawing_shade();
    total_ms += now_ms() - start_ms;
    drawing_present();
  }
  printf("%f\n", total_ms / FRAMES);
}
