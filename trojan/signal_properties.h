// Classifies each signal as a counter, a state, a sticky flag or data.
#pragma once

#include "trojan/circuit.h"

typedef enum {
    DRIVE_RESET,
    DRIVE_HOLD,
    DRIVE_CONSTANT,
    DRIVE_STEP, // the target plus or minus a constant or a bit
    DRIVE_DATA
} DriveKind;

typedef struct {
    uint32_t data_drive_count;
    uint32_t
        comparison_count; // comparisons of it or its slices with constants; also for expressions
    int64_t max_loaded_value; // the largest constant assigned to it
    bool is_state;            // is assigned only constants
    bool is_counter, counts_up, counts_down;
    bool is_up_down_counter;      // counts in both directions, like a FIFO's fill level
    bool is_sticky, sticky_value; // one bit that only a reset changes from `sticky_value`
    bool has_reset;
    bool is_reloaded;     // loaded other than by a reset
    bool is_read_as_data; // has users other than comparisons, bit selects and its own steps
} SignalProperties;

DriveKind circuit_classify_drive(const Circuit *circuit, uint32_t drive);
// Returns whether `cell` compares an expression with a constant; if so, sets *subject and
// *constant.
bool circuit_match_constant_comparison(uint32_t *subject, uint32_t *constant,
                                       const Circuit *circuit, uint32_t cell);
// Returns one entry per cell. The caller frees the array.
SignalProperties *signal_properties_compute_all(const Circuit *circuit);
