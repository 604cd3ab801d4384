// The fixed bonus for a block or an item at a line that the request cites.
#pragma once

#include <math.h>

// Returns the addition to each logit. A citation multiplies the odds by about 400, divided among
// all that are cited. It does not force the top rank, since the line may be another revision's.
static inline float citation_compute_bonus(float cited_count) {
    return log1pf(400 / cited_count);
}
