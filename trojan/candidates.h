// Trojan candidates: the triggers and structures of a circuit that could belong to a Trojan.
#pragma once

#include "trojan/rarity.h"
#include "trojan/stuck_at.h"

typedef enum {
    CANDIDATE_TRIGGER,        // a condition and its fan-out
    CANDIDATE_SINK,           // a register that reaches no output
    CANDIDATE_SPLICE,         // one modified bit in a bus that otherwise passes through unchanged
    CANDIDATE_REPLICATED_XOR, // one XOR stored in many bits, as for a power side channel
    CANDIDATE_LEAK            // in a change: a new path that shows existing data on an output
} TrojanCandidateKind;

// The logic around a candidate.
typedef struct {
    DecoderInput decoder;    // of a trigger's origin; zero unless that is a comparison
    uint32_t peer_count;     // rare comparisons in its module
    bool reads_input;        // the origin compares a primary input
    bool feeds_back;         // it overrides the value that it compares, as saturation does
    bool is_counter_hidden;  // the value of rarity.counter reaches no output
    bool is_counter_cleared; // other logic reloads that counter, as activity does a timeout
    bool is_counter_shared;  // that counter is compared more than twice
    bool is_counter_free;    // nothing but a reset reloads that counter
    uint32_t target_width;   // of the widest value that it tampers with
    bool is_target_shown;    // an output shows such a value unchanged
    bool inverts;            // it flips bits of such a value
    bool forces_odd_value;   // it forces a constant of many runs of bits
    uint32_t sink_width;     // of a sink, or of the widest that a trigger updates
    uint32_t sink_count;     // in that sink's module
    bool is_circulating;     // a sink's next value is a function of itself
    bool mixes_data;         // a sink stores an XOR of other signals
} CandidateContext;

// How a candidate relates to a trusted version.
typedef struct {
    Rarity new_rarity; // counts only comparisons that the trusted version lacks
    bool has_new_cell; // its origin, its cell or a payload
    bool has_new_payload;
    bool overrides_old_logic;
    // For a leak:
    Mixing mixing, old_exposure; // of the new path, and the least of any in the trusted version
    bool is_new_port, is_from_input;
    uint32_t path_index;
} CandidateChange;

typedef struct {
    TrojanCandidateKind kind;
    uint32_t cell;
    uint32_t origin;            // the comparison that contributes the most rarity, or 0
    Rarity rarity;              // of a trigger
    Rarity nonessential_rarity; // counts only comparisons that the design does not require
    uint8_t password_bits;      // width of the longest constant that data must equal
    FanoutImpact impact;
    uint32_t bit_count;  // width of the sink, the spliced bus, the replicated XOR, or leaked data
    bool module_is_sink; // nothing in its module reaches an output
    CandidateContext context;
    CandidateChange change;
} TrojanCandidate;

// Returns the cell at which the candidate is reported.
static inline uint32_t candidate_get_origin(const TrojanCandidate *candidate) {
    return candidate->origin ? candidate->origin : candidate->cell;
}

enum { MAX_CANDIDATE_CELLS = 2 + MAX_LISTED_PAYLOADS };

// Writes the candidate's origin, cell and payload cells to `cells` [MAX_CANDIDATE_CELLS]. Returns
// their count.
int candidate_list_cells(uint32_t *cells, const TrojanCandidate *candidate);

// Returns an array of TrojanCandidate. Runs in time linear in the circuit's size.
GArray *trojan_find_candidates(const Circuit *circuit);
// Also sets change.new_rarity. `is_new` has an entry per cell.
GArray *trojan_find_candidates_in_change(const Circuit *circuit, const bool *is_new);
