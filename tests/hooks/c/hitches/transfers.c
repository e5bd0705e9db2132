/* Makes long system calls in slow frames, and counts those that do less than they were asked: transfers KIND */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "drawing.h"

#define IS(text) (strcmp(kind, text) == 0)

enum { BYTES = 8 << 20, PIECE = 1 << 16 };

static unsigned char pattern[BYTES], copy[BYTES];
static int ends[2], pipe_ends[2], source, target, zeros, noise;
static _Atomic int garbled;

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void *send_pattern(void *nothing) {
  while (write(ends[1], pattern, BYTES) > 0) {}
  return nothing;
}

static void *expect_pattern(void *nothing) {
  static unsigned char piece[PIECE];
  for (long at = 0, length; (length = read(ends[0], piece, PIECE - at % PIECE)) > 0; at = (at + length) % BYTES) {
    garbled += memcmp(piece, pattern + at, length) != 0;
  }
  return nothing;
}

static int is_whole(const char *kind) {
  struct iovec parts[] = {{pattern, 1000}, {pattern + 1000, BYTES / 2}, {pattern + 1000 + BYTES / 2, BYTES / 2 - 1000}};
  if (IS("copy")) return copy_file_range(source, &(off64_t){0}, target, &(off64_t){0}, BYTES, 0) == BYTES;
  if (IS("zero")) return read(zeros, copy, BYTES) == BYTES;
  if (IS("urandom")) return read(noise, copy, BYTES / 8) == BYTES / 8;
  if (IS("getrandom")) return getrandom(copy, BYTES / 8, 0) == BYTES / 8;
  if (IS("waitall")) return recv(ends[0], copy, BYTES, MSG_WAITALL) == BYTES && !memcmp(copy, pattern, BYTES);
  if (IS("write")) return write(ends[1], pattern, BYTES) == BYTES;
  if (IS("splice")) return splice(noise, NULL, pipe_ends[1], NULL, PIECE, 0) > 0 && read(pipe_ends[0], copy, PIECE) == PIECE;
  if (IS("sendfile")) return sendfile(ends[1], source, &(off_t){0}, BYTES) == BYTES;
  return sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0) == BYTES;
}

int main(int count, char **words) {
  const char *kind = words[count - 1];
  int short_count = 0;
  for (int at = 0; at < BYTES; at++) pattern[at] = at % 251;
  source = open(".", O_TMPFILE | O_RDWR, 0600), target = open(".", O_TMPFILE | O_RDWR, 0600);
  zeros = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
  if (write(source, pattern, BYTES) != BYTES || pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) return 9;
  pthread_create(&(pthread_t){0}, NULL, IS("waitall") ? send_pattern : expect_pattern, NULL);
  drawing_start();
  for (int round = 0; round < 20; round++) {
    for (int frame = 0; frame < 8; frame++) usleep(1000), drawing_present();
    /* The frame is overdue by the time of the first call, with the thread running. */
    for (double end_ms = now_ms() + 7; now_ms() < end_ms;) {}
    for (double end_ms = now_ms() + 30; now_ms() < end_ms;) short_count += !is_whole(kind);
  }
  printf("%d short, %d garbled\n", short_count, garbled);
}
