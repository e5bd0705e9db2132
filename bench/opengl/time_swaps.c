/* Prints the nanoseconds of one swap and of one waiting call: the median of 101 rounds of 500.
   With an argument, it prints what the hooks add to a swap that sleeps, after a frame that works. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 101, CALLS = 500 };

void glXSwapBuffers(void *display, unsigned long window);
void glFinish(void);
extern void (*in_swap)(void);

static long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int ascending(const void *one, const void *other) {
  return (*(const long *)one > *(const long *)other) - (*(const long *)one < *(const long *)other);
}

static void print_time(int is_swap) {
  long rounds_ns[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    /* The recorder empties the ring meanwhile, so that no swap is dropped. */
    usleep(20000);
    long start_ns = now_ns();
    for (int call = 0; call < CALLS; call++) is_swap ? glXSwapBuffers(NULL, 1) : glFinish();
    rounds_ns[round] = now_ns() - start_ns;
  }
  qsort(rounds_ns, ROUNDS, sizeof *rounds_ns, ascending);
  printf("%f\n", (double)rounds_ns[ROUNDS / 2] / CALLS);
}

static long slept_ns;

static void sleep_in_driver(void) {
  long start_ns = now_ns();
  usleep(1000);
  slept_ns = now_ns() - start_ns;
}

static void print_time_around_sleep(void) {
  long added_ns[CALLS];
  in_swap = sleep_in_driver;
  for (int call = 0; call < CALLS; call++) {
    long start_ns = now_ns() + 1000000;
    while (now_ns() < start_ns) {}
    start_ns = now_ns();
    glXSwapBuffers(NULL, 1);
    added_ns[call] = now_ns() - start_ns - slept_ns;
  }
  qsort(added_ns, CALLS, sizeof *added_ns, ascending);
  printf("%ld\n", added_ns[CALLS / 2]);
}

int main(int count, char **arguments) {
  if (count > 1) return print_time_around_sleep(), 0;
  print_time(1), print_time(0);
}
