// The order of a ranking, shared by the CPU and CUDA kernels.
#pragma once

#include "kernels/kernels.h"
#include "kernels/portable.h"

#include <math.h>

// Returns whether column `a` ranks before column `b`: by descending score with NaN last, and then
// by index.
HOST_DEVICE_INLINE bool is_ranked_before(const float *scores, int a, int b) {
    if (isnan(scores[a]) || isnan(scores[b])) {
        return !isnan(scores[a]) || (isnan(scores[b]) && a < b);
    }
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
}

// Returns the best-ranked relevant column of `query`, whose row of scores is `scores`.
HOST_DEVICE_INLINE int find_best_relevant(const float *scores, const int32_t *relevant,
                                          RankQuery query) {
    int best = relevant[query.first_relevant];
    for (int i = query.first_relevant + 1; i < query.end_relevant; i++) {
        best = is_ranked_before(scores, relevant[i], best) ? relevant[i] : best;
    }
    return best;
}
