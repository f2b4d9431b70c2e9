/* nfib.abc in C, to time beside it. */
#include <stdio.h>
#include <stdlib.h>

static long nfib(long n) { return n < 2 ? 1 : nfib(n - 1) + nfib(n - 2) + 1; }

int main(int argc, char** argv) { printf("%ld\n", nfib(argc > 1 ? atol(argv[1]) : 0)); }
