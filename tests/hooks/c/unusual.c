/* An app that does what careless hooks would break: unusual SCENE. Each scene draws 40 frames. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "forbid.h"
#include "hitches/drawing.h"

enum { FILES = 8 };

static void draw(int frames) {
  while (frames-- > 0) drawing_present(), usleep(2000);
}

/* Longer than a thread of the hooks would wait before it used its descriptor. */
static void linger(void) { usleep(500000); }

static void save_after_closing_all(void) {
  int files[FILES], saved = 0;
  closefrom(3);
  for (int index = 0; index < FILES; index++) files[index] = open(".", O_TMPFILE | O_RDWR, 0600);
  linger();
  for (int index = 0; index < FILES; index++) {
    saved += write(files[index], "save", 4) == 4 && lseek(files[index], 0, SEEK_END) == 4;
  }
  printf("%d saved\n", saved);
}

static void listen_after_closing_all(void) {
  int ends[FILES][2], silent = 0;
  char byte;
  closefrom(3);
  for (int index = 0; index < FILES; index++) socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends[index]);
  linger();
  for (int end = 0; end < 2 * FILES; end++) silent += read(ends[end / 2][end % 2], &byte, 1) < 0 && errno == EAGAIN;
  printf("%d silent\n", silent);
}

static int count_entries(const char *path) {
  int count = 0;
  DIR *folder = opendir(path);
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static void print_inventory(void) {
  char line[256];
  printf("%d threads, %d descriptors\n", count_entries("/proc/self/task"), count_entries("/proc/self/fd"));
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) {
    if (!strncmp(line, "SigBlk", 6) || !strncmp(line, "SigIgn", 6) || !strncmp(line, "SigCgt", 6)) fputs(line, stdout);
  }
  fclose(status);
}

static void *draw_ten(void *nothing) { return draw(10), nothing; }

static void draw_on_threads(void) {
  pthread_t threads[4];
  for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, draw_ten, NULL);
  for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
}

/* It allows only the calls that it makes itself, from before its first frame or after its tenth. */
static void draw_locked_down(int frames_before) {
  const unsigned calls[] = {SYS_write, SYS_clock_nanosleep, SYS_exit_group, SYS_brk};
  free(malloc(1));
  draw(frames_before);
  filter_calls(calls, sizeof calls / sizeof *calls, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  draw(20), usleep(100000), draw(20 - frames_before);
  puts("done");
  frames_before ? exit(0) : _exit(0);
}

int main(int count, char **words) {
  const char *scene = count == 2 ? words[1] : "";
  setvbuf(stdout, NULL, _IONBF, 0);
  drawing_start();
  if (!strcmp(scene, "sandbox")) {
    forbid(SYS_socket, SECCOMP_RET_KILL_PROCESS), forbid(SYS_openat, SECCOMP_RET_KILL_PROCESS);
    forbid(SYS_clone3, SECCOMP_RET_KILL_PROCESS), forbid(SYS_timerfd_create, SECCOMP_RET_KILL_PROCESS);
  }
  if (!strcmp(scene, "allow-list")) draw_locked_down(0);
  if (!strcmp(scene, "late-allow-list")) draw_locked_down(10);
  if (!strcmp(scene, "no-descriptors")) {
    while (dup(0) >= 0) {}
  }
  !strcmp(scene, "threads") ? draw_on_threads() : draw(40);
  if (!strcmp(scene, "save")) save_after_closing_all();
  if (!strcmp(scene, "listen")) listen_after_closing_all();
  if (!strcmp(scene, "inventory")) print_inventory();
  if (!strcmp(scene, "unshare")) printf("%s\n", unshare(CLONE_NEWUSER) == 0 ? "unshared" : strerror(errno));
  if (!strcmp(scene, "wait")) printf("%d\n", wait(NULL));
  puts("done");
  if (!strcmp(scene, "thread-exit")) pthread_exit(NULL);
}
