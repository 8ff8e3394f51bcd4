/* What the benchmarks' C programs share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kRounds = 101 };

static void require(int status) {
  if (status == 0) return;
  fprintf(stderr, "a call failed with status %d\n", status);
  exit(1);
}

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}

static int order(const void* x, const void* y) {
  const double first = *(const double*)x, second = *(const double*)y;
  return (first > second) - (first < second);
}

/* Of one value for each round. */
static double median(double* values) {
  qsort(values, kRounds, sizeof *values, order);
  return values[kRounds / 2];
}
