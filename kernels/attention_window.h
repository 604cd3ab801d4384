// The local window of AttentionOp, shared by the CPU and CUDA kernels. Attention is symmetric, so
// these serve for the keys of a query and for the queries of a key.
#pragma once

#include "kernels/portable.h"

HOST_DEVICE_INLINE bool window_contains(int window, int position, int other_position) {
    return !window || (position - other_position <= window && other_position - position <= window);
}

// The first position that `position` attends to, rounded down to a multiple of `alignment`.
HOST_DEVICE_INLINE int window_get_start(int window, int position, int alignment) {
    return window && position > window ? (position - window) / alignment * alignment : 0;
}

// The end of the positions that those before `end` attend to, in a sequence of `length`.
HOST_DEVICE_INLINE int window_get_end(int window, int end, int length) {
    return window && window < length - end ? end + window : length;
}
