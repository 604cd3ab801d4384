// The CPU backend.
#pragma once

#include "runtime/backend.h"

// Its devices are the instruction sets that this processor supports: ordinal 0 is the fastest, and
// the others exist for testing. OMP_NUM_THREADS sets the thread count.
extern const Backend cpu_backend;
