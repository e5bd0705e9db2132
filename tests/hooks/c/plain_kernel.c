/* Runs a command as on a kernel that denies perf_event_open, and does not say how a grandchild ended. */
#include <errno.h>
#include <unistd.h>

#include "forbid.h"

int main(int count, char **words) {
  forbid(SYS_perf_event_open, SECCOMP_RET_ERRNO | EACCES);
  forbid(SYS_pidfd_open, SECCOMP_RET_ERRNO | ENOSYS);
  return count < 2 || execvp(words[1], words + 1);
}
