/* An app with a hitch for each of its arguments, such as `planted spin sleep`. It is C++ too. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "drawing.h"

/* Frames are this slow so that a busy machine cannot double one. */
enum { FRAME_MS = 30, HITCH_MS = 400, FRAMES_BETWEEN = 6 };

#define APART __attribute__((noipa)) static
#define FOR_A_HITCH for (double end_ms = NOW_MS + HITCH_MS; NOW_MS < end_ms;)
#define NOW_MS (clock_gettime(CLOCK_MONOTONIC, &now), now.tv_sec * 1e3 + now.tv_nsec / 1e6)

static __thread struct timespec now;
static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;
static int pipe_ends[2];
/* Work after a call keeps the compiler from making it a jump, which would leave no frame on the stack. */
static volatile int work;

APART void find_path(void) {
  FOR_A_HITCH for (int step = 0; step < 10000; step++) work = step;
}

APART void wait_for_server(void) { usleep(HITCH_MS * 1000), work = 0; }

APART void *fill_cache(void *unused) {
  pthread_setname_np(pthread_self(), "cache filler");
  pthread_mutex_lock(&cache);
  sem_post(&is_locked);
  find_path();
  pthread_mutex_unlock(&cache);
  return unused;
}

APART void look_in_cache(void) { pthread_mutex_lock(&cache), pthread_mutex_unlock(&cache), work = 0; }

APART void *write_slowly(void *unused) {
  wait_for_server();
  work = write(pipe_ends[1], "x", 1);
  return unused;
}

APART void read_asset(void) {
  char byte;
  work = read(pipe_ends[0], &byte, 1);
}

/* It blocks too often to be stopped for a sample. */
APART void write_log(void) {
  FOR_A_HITCH for (double line_ms = (usleep(1), NOW_MS + 0.4); NOW_MS < line_ms;) {}
}

APART void close_log(void) {
  for (double end_ms = NOW_MS + HITCH_MS / 4; NOW_MS < end_ms;) {}
}

APART void *crowd(void *unused) {
  find_path();
  return unused;
}

/* Threads take the core of the one that starts them. */
static void share_a_core(void) {
  cpu_set_t all, one;
  pthread_t threads[7];
  sched_getaffinity(0, sizeof all, &all);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  for (int index = 0; index < 7; index++) pthread_create(&threads[index], NULL, crowd, NULL);
  find_path();
  sched_setaffinity(0, sizeof all, &all);
}

APART void hitch(const char *kind) {
  pthread_t other;
  if (!strcmp(kind, "spin")) find_path();
  if (!strcmp(kind, "sleep")) wait_for_server();
  if (!strcmp(kind, "lock")) pthread_create(&other, NULL, fill_cache, NULL), sem_wait(&is_locked), look_in_cache();
  if (!strcmp(kind, "pipe")) pthread_create(&other, NULL, write_slowly, NULL), read_asset();
  if (!strcmp(kind, "draw")) FOR_A_HITCH drawing_heavy();
  if (!strcmp(kind, "compile")) FOR_A_HITCH drawing_compile();
  if (!strcmp(kind, "log")) write_log(), close_log();
  if (!strcmp(kind, "crowd")) share_a_core();
  if (!strcmp(kind, "leak")) drawing_leak(), exit(0);
}

APART void ordinary_frames(void) {
  for (int frame = 0; frame < FRAMES_BETWEEN; frame++) usleep(FRAME_MS * 1000), drawing_present();
}

int main(int count, char **words) {
  if (pipe(pipe_ends) || sem_init(&is_locked, 0, 0)) return 9;
  drawing_start();
  ordinary_frames();
  ordinary_frames();
  for (int index = 1; index < count; index++) hitch(words[index]), ordinary_frames();
}
