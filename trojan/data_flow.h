// Follows values as data: through assignments, selects and arithmetic, but not through conditions.
#pragma once

#include "trojan/circuit.h"

// How much a path changes the value that it carries.
typedef enum : uint8_t {
    MIXING_NONE, // copied, sliced, inverted or masked
    MIXING_ONCE, // one XOR, addition or subtraction
    MIXING_MORE,
    MIXING_NO_PATH
} Mixing;

// Returns the mixing of a path that has `mixing` at `cell`, extended back to its operand `index`.
Mixing data_flow_extend_path(const Circuit *circuit, uint32_t cell, uint32_t index, Mixing mixing);
// Returns per cell the least mixing on a path to an observable cell. The caller frees the array.
Mixing *data_flow_compute_exposures(const Circuit *circuit);
