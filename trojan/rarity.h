// Minimum activation cost of each condition, in bits.
#pragma once

#include "trojan/condition_graph.h"

typedef struct {
    uint32_t origin; // the condition that contributes the most bits, or 0
    uint8_t origin_bits;
    uint8_t match_bits; // data bits that must have fixed values, simultaneously or in sequence
    uint8_t wait_bits;  // log2 of the required number of counter steps
    uint8_t measures[MATCH_MEASURE_COUNT];
    uint8_t event_bits; // of `match_bits`, those that each step of `counter` needs
    uint32_t counter;   // the signal that is waited on longest, or 0
} Rarity;

// Returns one entry per condition, in linear time; the caller frees the array. A condition whose
// `ignored` entry is true adds no cost of its own. `ignored` may be NULL.
Rarity *rarity_compute_all(const ConditionGraph *graph, const bool *ignored);
