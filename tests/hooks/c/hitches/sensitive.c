/* An app that would notice a careless tracer: sensitive calls|signals|busy|pause|traced|private */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "drawing.h"

enum { SIGNALS = 3000 };

static volatile sig_atomic_t signals_taken, are_all_sent;

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void spin(double ms) {
  for (double end_ms = now_ms() + ms; now_ms() < end_ms;) {}
}

static void frames(void) {
  for (int frame = 0; frame < 20; frame++) usleep(1000), drawing_present();
}

/* These calls fail with EINTR after any stop, even with no signal handler. */
static int interrupted_calls(void) {
  int poller = epoll_create1(0), ends[2], count = 0;
  struct epoll_event event;
  sigset_t none;
  sigemptyset(&none);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 2000}, sizeof(struct timeval));
  for (int round = 0; round < 30; round++) {
    frames();
    for (int turn = 0; turn < 5; turn++) {
      spin(1.5), count += epoll_wait(poller, &event, 1, 2) < 0;
      spin(1.5), count += sigtimedwait(&none, NULL, &(struct timespec){0, 2000000}) < 0 && errno == EINTR;
      spin(1.5), count += recv(ends[0], &event, 1, 0) < 0 && errno == EINTR;
    }
  }
  return count;
}

static void take_signal(int number) { signals_taken += number == SIGRTMIN; }

static void *send_signals(void *thread) {
  for (int sent = 0; sent < SIGNALS; usleep(100)) sent += pthread_kill(*(pthread_t *)thread, SIGRTMIN) == 0;
  are_all_sent = 1;
  return NULL;
}

static int lost_signals(void) {
  pthread_t self = pthread_self(), sender;
  signal(SIGRTMIN, take_signal);
  pthread_create(&sender, NULL, send_signals, &self);
  while (!are_all_sent) frames(), spin(50);
  pthread_join(sender, NULL);
  return SIGNALS - signals_taken;
}

/* Goes on in a child, which this process traces. */
static void become_traced(void) {
  pid_t child = fork();
  if (child == 0) {
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    return;
  }
  for (int status; waitpid(child, &status, 0) > 0 && WIFSTOPPED(status);) ptrace(PTRACE_CONT, child, NULL, NULL);
  exit(0);
}

int main(int count, char **words) {
  const char *scene = count == 2 ? words[1] : "";
  if (!strcmp(scene, "traced")) become_traced();
  if (!strcmp(scene, "private")) prctl(PR_SET_DUMPABLE, 0);
  drawing_start();
  frames();
  if (!strcmp(scene, "calls")) printf("%d interrupted\n", interrupted_calls());
  if (!strcmp(scene, "signals")) printf("%d lost\n", lost_signals());
  while (!strcmp(scene, "busy")) spin(30), frames();
  if (!strcmp(scene, "pause")) spin(20), puts("overdue"), fflush(stdout);
  spin(400);
  frames();
  puts("done");
}
