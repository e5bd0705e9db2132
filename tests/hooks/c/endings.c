/* An app that draws 100 frames on each of its threads, and at once ends in some way: endings HOW [THREADS]
   With UNREAPED in its environment it does so in a child, whose status it leaves for any kernel to tell. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hitches/drawing.h"

#define IS(text) (strcmp(how, text) == 0)

static pthread_barrier_t start;

static void *draw(void *nothing) {
  for (int frame = 0; frame < 100; frame++) drawing_present();
  return nothing;
}

static void *draw_with_the_others(void *nothing) {
  pthread_barrier_wait(&start);
  draw(nothing);
  pthread_barrier_wait(&start);
  return nothing;
}

int main(int count, char **words) {
  const char *how = words[1];
  int threads = count > 2 ? atoi(words[2]) : 1;
  if (getenv("UNREAPED") && fork() > 0) return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT);
  if (IS("daemon-first") && daemon(1, 1)) return 9;
  if (IS("exit-handler")) atexit(abort);
  drawing_start();
  if (IS("before-frames")) raise(SIGSEGV);
  pthread_barrier_init(&start, NULL, threads);
  for (int other = 1; other < threads; other++) pthread_create(&(pthread_t){0}, NULL, draw_with_the_others, NULL);
  draw_with_the_others(NULL);

  if (IS("on-request")) puts("drawn"), fflush(stdout), getchar(), printf("%d\n", getpid()), fflush(stdout), abort();
  if (IS("_exit")) _exit(0);
  if (IS("failure")) exit(101);
  if (IS("exec")) execlp("sh", "sh", "-c", "test $# = 6", "0", "1", "2", "3", "4", "5", "6", NULL);
  if (IS("exec-again")) execle(words[0], words[0], "_exit", NULL, environ);
  if (IS("failed-exec")) execl("/nonexistent", "nothing", NULL), abort();
  if (IS("child-exits")) {
    if (vfork() == 0) _exit(0);
    wait(NULL), abort();
  }
  if (IS("daemon") && daemon(1, 1) == 0) usleep(300000), draw(NULL);
  if (IS("segv")) raise(SIGSEGV);
  if (IS("kill")) raise(SIGKILL);
  if (IS("term")) raise(SIGTERM);
}
