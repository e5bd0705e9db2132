// Holds memory on order. Each line of input is "MEMBER VERB MIB", and is answered once it is done.
// Member 0 is the first process, and each fork has the next number.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINE_BYTES 64
#define PAGE_BYTES 4096

static char *block; // The latest mapping.
static size_t block_bytes;
static int file = -1;
static int forks[16], fork_count;

static void require(int holds, const char *what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static void map(size_t bytes, int flags, int descriptor) {
    block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    block_bytes = bytes;
    require(block != MAP_FAILED, "mmap");
}

static void read_pages(const volatile char *start, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += PAGE_BYTES) (void)start[offset];
}

// Reads all of the recorder's rings, by both of the ways that the hooks have.
static void read_rings(void) {
    int segment;
    char path[256];
    struct stat status;
    const char *variable = getenv("FRAMETARE_RINGS");
    require(variable && sscanf(variable, "%*x:%d:%255s", &segment, path) == 2, "FRAMETARE_RINGS");
    int rings = open(path, O_RDWR);
    require(fstat(rings, &status) == 0, path);
    map(status.st_size, MAP_SHARED, rings);
    read_pages(block, block_bytes);
    char *attached = shmat(segment, NULL, 0);
    require(attached != (char *)-1, "shmat");
    read_pages(attached, block_bytes);
}

static void obey(const char *verb, size_t bytes);

static void serve(int socket) {
    char line[LINE_BYTES], verb[LINE_BYTES];
    size_t mib;
    while (read(socket, line, sizeof line) > 0 && sscanf(line, "%*d %63s %zu", verb, &mib) == 2) {
        if (!strcmp(verb, "exit")) break;
        if (!strcmp(verb, "exec")) {
            // The socket closes on exec, which is the answer.
            execlp("sleep", "sleep", "600", NULL);
            require(0, "exec");
        }
        obey(verb, mib << 20);
        require(write(socket, "", 1) == 1, "write");
    }
    _exit(0);
}

static void add_fork(void) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        serve(ends[1]);
    }
    close(ends[1]);
    forks[++fork_count] = ends[0];
}

static int stay(void *unused) {
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pause();
}

static void *take_orders(void *unused);

static void leave_to_thread(void) {
    pthread_t thread;
    require(!pthread_create(&thread, NULL, take_orders, NULL), "pthread_create");
    puts("done");
    fflush(stdout);
    pthread_exit(NULL);
}

static void obey(const char *verb, size_t bytes) {
    static char stack[1 << 16];
    if (!strcmp(verb, "private")) map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    else if (!strcmp(verb, "shared")) map(bytes, MAP_SHARED | MAP_ANONYMOUS, -1);
    else if (!strcmp(verb, "memfd")) require(!ftruncate(file = memfd_create("", 0), bytes), verb);
    else if (!strcmp(verb, "open")) require((file = open(getenv("SHARED_FILE"), O_RDWR)) >= 0, verb);
    else if (!strcmp(verb, "map")) map(bytes, MAP_SHARED, file);
    else if (!strcmp(verb, "write")) memset(block, 1, bytes);
    else if (!strcmp(verb, "write-end")) memset(block + block_bytes - bytes, 1, bytes);
    else if (!strcmp(verb, "free")) munmap(block, block_bytes);
    else if (!strcmp(verb, "rings")) read_rings();
    else if (!strcmp(verb, "hide")) prctl(PR_SET_DUMPABLE, 0);
    else if (!strcmp(verb, "fork")) add_fork();
    else if (!strcmp(verb, "clone")) clone(stay, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    else if (!strcmp(verb, "leave")) leave_to_thread();
    else require(0, verb);
}

static void *take_orders(void *unused) {
    char line[LINE_BYTES] = "", verb[LINE_BYTES], answer;
    int member;
    size_t mib;
    while (fgets(line, sizeof line, stdin) && sscanf(line, "%d %63s %zu", &member, verb, &mib) == 3) {
        if (member == 0) {
            obey(verb, mib << 20);
        } else {
            require(write(forks[member], line, sizeof line) > 0, "write");
            require(read(forks[member], &answer, 1) >= 0, "read");
        }
        puts("done");
        fflush(stdout);
    }
    return unused;
}

int main(void) { take_orders(NULL); }
