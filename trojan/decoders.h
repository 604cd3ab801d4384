// Tells a decoder's input, which is compared with many constants, from a value compared with one.
#pragma once

#include "trojan/circuit.h"

typedef struct {
    // Distinct constants that the same bits are compared with. The slices of one split comparison
    // count once.
    float constant_count;
    bool has_neighbor; // another of them differs only in its low bits, as in an address map
    uint32_t source;   // the signal or expression whose bits or members are compared
} DecoderInput;

// Returns a map from each comparison with a constant to its DecoderInput. The caller frees it.
GHashTable *decoders_find_inputs(const Circuit *circuit);
