/* A driver that waits and works where real ones do. DRIVER says where. */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "drawing.h"

enum { STALL_MS = 400 };

static char window;
static int connection[2];
static _Atomic int is_display_late, has_job;
static sem_t job, job_done;

static int is(const char *kind) { return !strcmp(getenv("DRIVER"), kind); }

static void spin(void) {
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do clock_gettime(CLOCK_MONOTONIC, &now);
  while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < STALL_MS);
}

static void *serve_queue(void *unused) {
  pthread_setname_np(pthread_self(), "planted:gl0");
  while (!sem_wait(&job)) spin(), sem_post(&job_done);
  return unused;
}

void *glXCreateContext(void *display, void *visual, void *share, int is_direct) {
  (void)display, (void)visual, (void)share, (void)is_direct;
  return &window;
}

void glClear(unsigned mask) {
  (void)mask;
  if (is_display_late && is("sleeps_in_clear")) usleep(STALL_MS * 1000);
  if (is_display_late && is("spins_in_clear")) spin();
}

void glDrawArrays(unsigned mode, int first, int count) {
  (void)mode, (void)first, (void)count;
  if (is_display_late && is("sleeps_in_draw")) usleep(STALL_MS * 1000);
  if (is_display_late && is("compiles_in_draw")) spin();
}

void glBindFramebuffer(unsigned target, unsigned framebuffer) { (void)target, (void)framebuffer; }

void glLinkProgram(unsigned program) { (void)program, spin(); }

void glXSwapBuffers(void *display, void *drawable) {
  (void)display, (void)drawable;
  if (has_job) sem_wait(&job_done), has_job = 0;
}

int wl_display_get_fd(void *display) { return *(int *)display; }

void SDL_GL_SwapWindow(void *drawable) {
  struct pollfd entry = {wl_display_get_fd(connection), POLLIN, 0};
  if (is_display_late && is("sdl")) poll(&entry, 1, STALL_MS);
  glXSwapBuffers(0, drawable);
}

void drawing_start(void) {
  pthread_t queue;
  if (pipe(connection) || sem_init(&job, 0, 0) || sem_init(&job_done, 0, 0)) exit(9);
  glXCreateContext(0, 0, 0, 1);
  pthread_create(&queue, NULL, serve_queue, NULL);
}

/* A shadow pass comes before the window's. */
void drawing_present(void) {
  int was_late = is_display_late;
  is_display_late = 0;
  glBindFramebuffer(0x8D40, 1), glClear(0), glDrawArrays(0, 0, 3), glDrawArrays(0, 0, 3);
  is_display_late = was_late;
  glBindFramebuffer(0x8D40, 0);
  if (strstr(getenv("DRIVER"), "clear")) glClear(0);
  glDrawArrays(0, 0, 3);
  SDL_GL_SwapWindow(&window);
  is_display_late = 0;
}

void drawing_heavy(void) { is_display_late = 1; }

void drawing_compile(void) {
  has_job = is("has_thread");
  if (has_job) sem_post(&job);
  else glLinkProgram(1);
}

void drawing_leak(void) {}
