/* Prints the time of one swap in nanoseconds: the median of 101 rounds of 500. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 101, SWAPS = 500 };

void glXSwapBuffers(void *display, unsigned long window);

static long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int ascending(const void *one, const void *other) {
  return (*(const long *)one > *(const long *)other) - (*(const long *)one < *(const long *)other);
}

int main(void) {
  long rounds_ns[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    /* The link's thread empties the queue meanwhile, so that no swap is dropped. */
    usleep(20000);
    long start_ns = now_ns();
    for (int swap = 0; swap < SWAPS; swap++) glXSwapBuffers(NULL, 1);
    rounds_ns[round] = now_ns() - start_ns;
  }
  qsort(rounds_ns, ROUNDS, sizeof *rounds_ns, ascending);
  printf("%f\n", (double)rounds_ns[ROUNDS / 2] / SWAPS);
}
