// Seeded SplitMix64 PRNG, whose sequence is the same on every machine and in every version.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

// Derives an independent generator per `stream`: random_fork(random_fork(seed, epoch), example).
Random random_fork(Random parent, uint64_t stream);
uint64_t random_next(Random *random);
uint32_t random_below(Random *random, uint32_t upper_bound);
float random_uniform(Random *random, float low, float high);
float random_normal(Random *random);
// Returns the state after `count` calls of random_normal, in constant time.
Random random_skip_normals(Random random, uint64_t count);
void random_shuffle(Random *random, int32_t *items, size_t count);
