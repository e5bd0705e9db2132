/* Forbids this process and its children system calls. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Those of `calls` get `action`, and all others `otherwise`. */
static void filter_calls(const unsigned *calls, int count, unsigned action, unsigned otherwise) {
  struct sock_filter steps[count + 3];
  steps[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
  for (int index = 0; index < count; index++) {
    steps[1 + index] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[index], count - index, 0);
  }
  steps[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
  steps[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
  struct sock_fprog filter = {count + 3, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) exit(9);
}

static void forbid(unsigned call, unsigned action) { filter_calls(&call, 1, action, SECCOMP_RET_ALLOW); }
