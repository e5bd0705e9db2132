/* A child that has nothing to do with graphics. */
#include <stdio.h>

int main(void) { return puts("hello") < 0; }
