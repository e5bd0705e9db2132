/* An app whose functions take known CPU times in each frame: `steady FRAMES EXTRA_MS [FPS]`. With JOBS set, each frame makes a thread too. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

#include "drawing.h"

#define APART __attribute__((noipa)) static
#define CPU_MS (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), now.tv_sec * 1e3 + now.tv_nsec / 1e6)
/* The clock is a system call, in which an ordinary user gets no samples. So it is read seldom. */
#define WORK_FOR(ms) \
  for (double end_ms = CPU_MS + (ms); CPU_MS < end_ms;) \
    for (volatile int step = 0; step < 20000; step++) {}

static __thread struct timespec now;
static sem_t has_job, is_done;

APART void animate_crowd(void) { WORK_FOR(8); }
APART void step_physics(double extra_ms) { WORK_FOR(4 + extra_ms); }
APART void cull_scene(void) { WORK_FOR(3); }
APART void mix_sounds(void) { WORK_FOR(5); }

APART void update_world(double extra_ms) {
  animate_crowd();
  step_physics(extra_ms);
  now.tv_nsec = 0;
}

APART void *serve(void *unused) {
  pthread_setname_np(pthread_self(), "mixer");
  while (!sem_wait(&has_job)) mix_sounds(), sem_post(&is_done);
  return unused;
}

APART void *decode_image(void *unused) {
  WORK_FOR(3);
  return unused;
}

int main(int count, char **words) {
  pthread_t mixer;
  struct timespec due;
  if (sem_init(&has_job, 0, 0) || sem_init(&is_done, 0, 0)) return 9;
  drawing_start();
  clock_gettime(CLOCK_MONOTONIC, &due);
  for (int frame = 0; frame < atoi(words[1]); frame++) {
    /* It starts after the profile has. */
    if (frame == 5) pthread_create(&mixer, NULL, serve, NULL);
    if (frame >= 5) sem_post(&has_job);
    update_world(atof(words[2]));
    cull_scene();
    if (frame >= 5) sem_wait(&is_done);
    pthread_t job;
    if (getenv("JOBS")) pthread_create(&job, NULL, decode_image, NULL), pthread_join(job, NULL);
    if (count > 3) {
      due.tv_nsec += 1e9 / atof(words[3]);
      due.tv_sec += due.tv_nsec / 1000000000, due.tv_nsec %= 1000000000;
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    drawing_present();
  }
}
