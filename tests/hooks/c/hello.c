/* A child that has nothing to do with graphics. */
#include <stdio.h>

int main(void) { return puts("hello") < 0; }

/* A program's own options for AddressSanitizer replace those of a preloaded library. */
const char *__asan_default_options(void) { return "verbosity=0"; }
