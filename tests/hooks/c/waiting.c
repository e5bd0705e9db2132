/* An app that draws 40 frames, and then waits for something before each of 3 more: waiting WAIT [END] */
#define _GNU_SOURCE
#include <X11/Xlib.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hitches/drawing.h"

#define IS(word) (strcmp(kind, word) == 0)
#define WAIT_MS 600

static const char *kind;
static Display *x11, *other;
static Window window;
static int sockets[2];
static sigjmp_buf before_poll;

static void jump(int signal) { siglongjmp(before_poll, signal); }
static void exit_cleanly(int signal) { (void)signal, _exit(0); }

static void *send_event_later(void *unused) {
  usleep(1000 * WAIT_MS);
  XSendEvent(other, window, False, 0, &(XEvent){.xclient = {.type = ClientMessage, .format = 8}});
  XFlush(other);
  return unused;
}

static void *release_server_later(void *unused) {
  usleep(1000 * WAIT_MS);
  XUngrabServer(other);
  XFlush(other);
  return unused;
}

static void *wait_for_events(void *unused) {
  for (;;) poll(&(struct pollfd){ConnectionNumber(other), POLLIN, 0}, 1, 50);
  return unused;
}

static void beside(void *(*task)(void *), void (*own)(void)) {
  pthread_t thread;
  pthread_create(&thread, NULL, task, NULL);
  own();
  pthread_join(thread, NULL);
}

static void next_event(void) { XNextEvent(x11, &(XEvent){0}); }
static void round_trip(void) { XSync(x11, False); }
static void poll_display(int ms) { poll(&(struct pollfd){ConnectionNumber(x11), POLLIN, 0}, 1, ms); }

static void wait_once(void) {
  static int epoll = -1;
  int display = ConnectionNumber(x11);
  struct timespec time = {0, 1000000 * WAIT_MS};
  fd_set set;
  FD_ZERO(&set);
  FD_SET(display, &set);
  if (IS("next-event")) beside(send_event_later, next_event);
  if (IS("poll") || IS("slow-answer")) poll_display(WAIT_MS);
  if (IS("slow-answer")) usleep(300000), poll_display(5);
  if (IS("ppoll")) ppoll((struct pollfd[]){{sockets[0], POLLIN, 0}, {display, POLLIN, 0}}, 2, &time, NULL);
  if (IS("select")) select(display + 1, &set, NULL, NULL, &(struct timeval){0, 1000 * WAIT_MS});
  if (IS("short-polls")) for (int ms = 0; ms < WAIT_MS; ms += 10) poll_display(10);
  if (epoll < 0) {
    int watched = IS("raw-network") ? sockets[0] : display;
    epoll_ctl(epoll = epoll_create1(0), EPOLL_CTL_ADD, watched, &(struct epoll_event){.events = EPOLLIN});
  }
  if (IS("epoll")) epoll_wait(epoll, &(struct epoll_event){0}, 1, WAIT_MS);
  static int keys;
  int raw_ms = IS("raw-typist") && keys++ ? 90 : WAIT_MS;
  if (!strncmp(kind, "raw-", 4)) syscall(SYS_epoll_pwait, epoll, &(struct epoll_event){0}, 1, raw_ms, NULL, 0);
  if (IS("raw-slow-answer")) usleep(300000);
  if (IS("sleep") || IS("other-thread") || IS("jump")) usleep(1000 * WAIT_MS);
  if (IS("network")) poll(&(struct pollfd){sockets[0], POLLIN, 0}, 1, WAIT_MS);
  if (IS("reply")) XGrabServer(other), XSync(other, False), beside(release_server_later, round_trip);
  if (IS("closed-epoll")) {
    epoll_wait(epoll, &(struct epoll_event){0}, 1, 1);
    poll(&(struct pollfd){dup2(sockets[0], epoll), POLLIN, 0}, 1, WAIT_MS);
  }
  if (IS("stall-then-idle")) usleep(400000), poll_display(WAIT_MS);
  if (IS("freeze-then-idle")) usleep(2300000), poll_display(WAIT_MS);
}

int main(int count, char **words) {
  kind = words[1];
  XInitThreads();
  drawing_start();
  x11 = XOpenDisplay(NULL), other = XOpenDisplay(NULL);
  window = XCreateSimpleWindow(x11, DefaultRootWindow(x11), 0, 0, 1, 1, 0, 0, 0);
  XSync(x11, False);
  socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
  pthread_t poller;
  if (IS("other-thread")) pthread_create(&poller, NULL, wait_for_events, NULL);
  for (int frame = 0; frame < 43; frame++) {
    if (IS("jump") && frame == 20 && !sigsetjmp(before_poll, 1)) signal(SIGALRM, jump), ualarm(5000, 0), poll_display(-1);
    if (IS("limiter")) poll_display(50);
    else if (IS("slow-limiter")) poll_display(125);
    else if (IS("raw-typist") && frame > 0) wait_once();
    else if (frame < 40) usleep(5000);
    else wait_once();
    drawing_present();
  }
  /* A thread that is cancelled in a poll unwinds through the hooks. */
  if (IS("other-thread")) pthread_cancel(poller), pthread_join(poller, NULL);

  kind = count > 2 ? words[2] : "";
  if (IS("idle")) poll_display(-1);
  if (IS("handled-hang")) signal(SIGTERM, exit_cleanly), pause();
  if (IS("hang")) pause();
  if (IS("slow-exit")) usleep(2500000);
}
