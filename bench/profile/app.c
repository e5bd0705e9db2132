/* `app THREADS`: each thread reads the clock for 4 s, 24 calls deep. It prints the percentage of their time that went to interruptions. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void glXSwapBuffers(void *display, void *drawable);

enum { MAX_THREADS = 256, DEPTH = 24, FRAME_NS = 16666667, MIN_GAP_NS = 1000 };
static const long START_NS = 1000000000, LENGTH_NS = 4000000000;

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long lost_ns(int presents) {
  long last = now_ns(), start = last + START_NS, due = last, lost = 0;
  while (last < start + LENGTH_NS) {
    long now = now_ns();
    if (now > start && now - last > MIN_GAP_NS) lost += now - last;
    if (presents && now >= due) glXSwapBuffers(0, &due), due += FRAME_NS;
    last = now;
  }
  return lost;
}

__attribute__((noipa)) static long descend(int depth, int presents) {
  volatile char locals[256] = {0};
  return (depth ? descend(depth - 1, presents) : lost_ns(presents)) + locals[0];
}

static void *work(void *presents) { return (void *)descend(DEPTH, presents != NULL); }

int main(int count, char **words) {
  pthread_t threads[MAX_THREADS];
  int thread_count = count > 1 ? atoi(words[1]) % MAX_THREADS : 1;
  long lost = 0;
  for (int index = 0; index < thread_count; index++) pthread_create(&threads[index], NULL, work, index ? NULL : threads);
  for (int index = 0; index < thread_count; index++) {
    void *own;
    pthread_join(threads[index], &own);
    lost += (long)own;
  }
  printf("%f\n", 100.0 * lost / thread_count / LENGTH_NS);
}
