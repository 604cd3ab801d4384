// The max-pool comparison that the CPU and CUDA kernels share.
#pragma once

#include "kernels/portable.h"

#include <math.h>

// NaN compares greater, so that it propagates.
HOST_DEVICE_INLINE bool max_pool_is_greater(float value, float best) {
    return value > best || isnan(value);
}
