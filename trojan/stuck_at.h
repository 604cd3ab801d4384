// Stuck-at-false analysis: finds what a condition controls by assuming that it never holds. Without
// a Trojan's trigger a design still functions. Without one of its legitimate conditions it loses
// functionality: an output never toggles, or a register is never loaded.
#pragma once

#include "trojan/condition_graph.h"

typedef enum {
    PAYLOAD_FORCES,   // replaces live data with a constant
    PAYLOAD_ALTERS,   // replaces live data with a modified copy of it
    PAYLOAD_FLIPS,    // is XORed or added into live data
    PAYLOAD_REPLACES, // replaces live data with other data
    PAYLOAD_IDLES,    // updates a register that reaches no output
    PAYLOAD_EXPOSES,  // routes data to a signal that otherwise receives none
    PAYLOAD_GATES,    // masks a live bit or disables a branch
    PAYLOAD_SELECTS,  // selects one of several equal-priority multiplexer inputs
    PAYLOAD_STEERS,   // assigns a state or flag a value that is also reachable without it
    PAYLOAD_KIND_COUNT
} PayloadKind;

typedef struct {
    uint32_t cell;
    uint32_t target; // the driven signal, or 0
    PayloadKind kind;
} Payload;

enum { MAX_LISTED_PAYLOADS = 8 };

// What payloads do, whether they are written as multiplexers or as gates.
typedef enum {
    EFFECT_ALTERS,    // changes live data into a function of itself
    EFFECT_OVERRIDES, // replaces a multi-bit value
    EFFECT_SETS_BIT,
    EFFECT_CLEARS_BIT,
    EFFECT_BLOCKS, // disables a branch
    EFFECT_OTHER,
    EFFECT_COUNT
} PayloadEffect;

typedef struct {
    uint32_t kind_counts[PAYLOAD_KIND_COUNT];
    Payload payloads[MAX_LISTED_PAYLOADS]; // those with the lowest `kind`
    uint32_t payload_count;
    uint32_t effect_counts[EFFECT_COUNT];
    uint32_t register_count;   // flags, states and counters that change only through the condition
    uint32_t reloaded_counter; // the last counter that it reloads, or 0
    bool is_reported;          // an output is a function of it alone
    uint32_t loss_count;       // number of functions that the design loses
    uint32_t latch; // a sticky flag that it sets, a counter that stays above its threshold, or 0
    bool reloads_counter;  // reloads a counter, like a divider's terminal count
    bool overrides_output; // forces or replaces an output
} FanoutImpact;

typedef struct StuckAtAnalysis StuckAtAnalysis;
StuckAtAnalysis *stuck_at_analysis_new(const ConditionGraph *graph);
void stuck_at_analysis_free(StuckAtAnalysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StuckAtAnalysis, stuck_at_analysis_free)

// Runs in bounded time: a condition whose fan-out exceeds the step limit is reported as required by
// the design.
FanoutImpact stuck_at_compute_impact(StuckAtAnalysis *analysis, uint32_t condition);
