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
static sem_t is_locked, has_frame, has_room;
static int has_render_thread;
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

/* It blocks and wakes thousands of times a second. */
APART void write_log(void) {
  FOR_A_HITCH for (double line_ms = (usleep(1), NOW_MS + 0.4); NOW_MS < line_ms;) {}
}

APART void close_log(void) {
  for (double end_ms = NOW_MS + HITCH_MS / 4; NOW_MS < end_ms;) {}
}

APART void *run_job(void *unused) {
  pthread_setname_np(pthread_self(), "worker");
  find_path(), work = 0;
  return unused;
}

APART void wait_for_jobs(pthread_t worker) { pthread_join(worker, NULL), work = 0; }

APART void *fetch_into_cache(void *unused) {
  pthread_setname_np(pthread_self(), "fetcher");
  pthread_mutex_lock(&cache);
  sem_post(&is_locked);
  wait_for_server();
  pthread_mutex_unlock(&cache);
  return unused;
}

APART void *compile_shaders(void *unused) {
  pthread_setname_np(pthread_self(), "compiler");
  drawing_compile(), work = 0;
  return unused;
}

/* It is busy all the time, and no frame waits for it. */
APART void *mix_audio(void *unused) {
  pthread_setname_np(pthread_self(), "audio");
  while (work >= 0) {}
  return unused;
}

APART void *render(void *unused) {
  pthread_setname_np(pthread_self(), "render");
  drawing_start();
  while (!sem_post(&has_room) && !sem_wait(&has_frame)) drawing_present();
  return unused;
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
  if (!strcmp(kind, "worker")) pthread_create(&other, NULL, run_job, NULL), wait_for_jobs(other);
  if (!strcmp(kind, "fetch")) pthread_create(&other, NULL, fetch_into_cache, NULL), sem_wait(&is_locked), look_in_cache();
  if (!strcmp(kind, "compiler")) pthread_create(&other, NULL, compile_shaders, NULL), wait_for_jobs(other);
  if (!strcmp(kind, "audio")) pthread_create(&other, NULL, mix_audio, NULL);
  if (!strcmp(kind, "one_draw")) drawing_heavy();
  if (!strcmp(kind, "one_compile")) drawing_compile();
  if (!strcmp(kind, "leak")) drawing_leak(), exit(0);
}

APART void ordinary_frames(void) {
  for (int frame = 0; frame < FRAMES_BETWEEN; frame++) {
    usleep(FRAME_MS * 1000);
    if (has_render_thread) sem_wait(&has_room), sem_post(&has_frame);
    else drawing_present();
  }
}

int main(int count, char **words) {
  if (pipe(pipe_ends) || sem_init(&is_locked, 0, 0) || sem_init(&has_frame, 0, 0) || sem_init(&has_room, 0, 0)) return 9;
  pthread_t renderer;
  has_render_thread = count > 1 && !strcmp(words[1], "render_thread");
  if (has_render_thread) pthread_create(&renderer, NULL, render, NULL);
  else drawing_start();
  ordinary_frames();
  ordinary_frames();
  for (int index = 1; index < count; index++) hitch(words[index]), ordinary_frames();
  if (has_render_thread) sem_wait(&has_room);
}
