#include "base/random.h"

#include <math.h>

constexpr uint64_t STATE_INCREMENT = 0x9e3779b97f4a7c15U;

uint64_t random_next(Random *random) {
    random->state += STATE_INCREMENT;
    uint64_t x = random->state;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

Random random_fork(Random parent, uint64_t stream) {
    Random child = {random_next(&parent) ^ stream};
    return (Random){random_next(&child)};
}

uint32_t random_below(Random *random, uint32_t upper_bound) {
    return (uint32_t)((random_next(random) >> 32) * upper_bound >> 32);
}

float random_uniform(Random *random, float low, float high) {
    return low + (high - low) * (float)(random_next(random) >> 40) * 0x1p-24f;
}

float random_normal(Random *random) {
    float radius = sqrtf(-2.0f * logf(1.0f - random_uniform(random, 0.0f, 1.0f)));
    return radius * cosf(random_uniform(random, 0.0f, 2.0f * (float)M_PI));
}

Random random_skip_normals(Random random, uint64_t count) {
    return (Random){random.state + 2 * count * STATE_INCREMENT};
}

void random_shuffle(Random *random, int32_t *items, size_t count) {
    for (size_t remaining = count; remaining > 1; remaining--) {
        uint32_t index = random_below(random, (uint32_t)remaining);
        int32_t last = items[remaining - 1];
        items[remaining - 1] = items[index];
        items[index] = last;
    }
}
