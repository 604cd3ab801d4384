// An AND/OR dependency graph of conditions such as "this bit is 1", "this FSM is in that state" and
// "this counter steps". Rarity and unreachability both propagate forward along its edges.
#pragma once

#include "trojan/data_flow.h"
#include "trojan/decoders.h"
#include "trojan/signal_properties.h"

enum { MAX_CONDITION_BITS = 64 }; // saturation limit of `match_bits` and `wait_bits`

// Measures of the bits that must match, which add up along an activation path as `match_bits` do.
typedef enum {
    MATCH_WIDTH,     // all compared bits, however regular the constant
    MATCH_IRREGULAR, // at most two per change between 0 and 1 in the constant
    MATCH_DATA,      // of values that also reach an output as data
    MATCH_ISOLATED,  // of constants that have no neighbor, outside decoders
    MATCH_MEASURE_COUNT
} MatchMeasure;

typedef struct {
    uint32_t cell;
    uint32_t input_count;
    Span consumers;
    uint32_t counter;   // if it waits on a counter, that counter's step condition; otherwise 0
    uint8_t match_bits; // data bits that must have fixed values, in addition to those of its inputs
    uint8_t wait_bits;  // log2 of the required number of counter steps
    uint8_t measures[MATCH_MEASURE_COUNT];
    bool is_and;    // AND node, otherwise OR node. An AND of no inputs is always true
    bool is_common; // a data value: it does not inherit the rarity of its load condition
} Condition;

typedef struct {
    const Circuit *circuit;
    SignalProperties *properties;
    GArray *conditions; // of Condition: two per cell, then the state and counter conditions
    GArray *consumers;  // of uint32_t
    GHashTable *extra_conditions; // index of the state and counter conditions
    GHashTable *decoder_inputs;
    Mixing *exposures; // per cell
} ConditionGraph;

ConditionGraph *condition_graph_new(const Circuit *circuit);
void condition_graph_free(ConditionGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConditionGraph, condition_graph_free)

// Returns the index of the condition "cell != 0", or of "cell == 0" if `truth` is false.
static inline uint32_t condition_get_index(uint32_t cell, bool truth) {
    return 2 * cell + truth;
}

static inline Condition *condition_graph_get_node(const ConditionGraph *graph, uint32_t condition) {
    return &g_array_index(graph->conditions, Condition, condition);
}

// Returns the condition that the state `signal` equals `constant`, or NONE if it is never assigned
// that value.
uint32_t condition_graph_find_state(const ConditionGraph *graph, uint32_t signal,
                                    uint32_t constant);

// Returns NULL unless `cell` compares an expression with a constant.
static inline const DecoderInput *condition_graph_find_decoder_input(const ConditionGraph *graph,
                                                                     uint32_t cell) {
    return g_hash_table_lookup(graph->decoder_inputs, GUINT_TO_POINTER(cell));
}
