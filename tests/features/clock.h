// CPU time, for the test programs that the benchmarks also run. No assertion depends on it.
#pragma once

#include <time.h>

static inline double get_cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}
