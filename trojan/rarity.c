// Knuth's generalization of Dijkstra's algorithm to AND/OR graphs, with a bucket queue.
#include "trojan/rarity.h"

enum { BUCKET_COUNT = (2 * MAX_CONDITION_BITS + 1) * (MAX_CONDITION_BITS + 1) };

typedef struct {
    const ConditionGraph *graph;
    const bool *ignored;
    Rarity *rarities;
    uint32_t *pending_inputs; // per condition: inputs still required; 0 once it is queued
    uint32_t *next, *heads;
} RaritySearch;

// Bits of the same origin count once.
static uint8_t combine_bits(uint8_t first, uint8_t second, bool has_same_origin) {
    return has_same_origin ? MAX(first, second) : MIN(first + second, MAX_CONDITION_BITS);
}

// Adds the condition's own cost to that of its inputs, and enqueues it.
static void enqueue_condition(RaritySearch *search, uint32_t index) {
    const Condition *condition = condition_graph_get_node(search->graph, index);
    Rarity *rarity = &search->rarities[index];
    if (!search->ignored || !search->ignored[index]) {
        if (condition->counter && condition->wait_bits > 1) {
            rarity->counter = condition_graph_get_node(search->graph, condition->counter)->cell;
            rarity->event_bits = rarity->match_bits;
        }
        for (int i = 0; i < MATCH_MEASURE_COUNT; i++) {
            rarity->measures[i] = combine_bits(rarity->measures[i], condition->measures[i], false);
        }
        rarity->match_bits = MIN(rarity->match_bits + condition->match_bits, MAX_CONDITION_BITS);
        rarity->wait_bits = MIN(rarity->wait_bits + condition->wait_bits, MAX_CONDITION_BITS);
        if (condition->match_bits + condition->wait_bits > 0 &&
            condition->match_bits + condition->wait_bits >= rarity->origin_bits) {
            rarity->origin = index;
            rarity->origin_bits = condition->match_bits + condition->wait_bits;
        }
    }
    uint32_t bucket =
        (rarity->match_bits + rarity->wait_bits) * (MAX_CONDITION_BITS + 1) + rarity->match_bits;
    search->next[index] = search->heads[bucket];
    search->heads[bucket] = index + 1;
}

// Match bits of AND inputs add (their probabilities multiply). Waits run concurrently, so take
// their maximum.
static void accumulate_rarity(Rarity *sum, Rarity input) {
    bool has_same_origin = sum->origin == input.origin;
    sum->match_bits = combine_bits(sum->match_bits, input.match_bits, has_same_origin);
    for (int i = 0; i < MATCH_MEASURE_COUNT; i++) {
        sum->measures[i] = combine_bits(sum->measures[i], input.measures[i], has_same_origin);
    }
    if (input.wait_bits > sum->wait_bits) {
        sum->counter = input.counter;
        sum->event_bits = input.event_bits;
    }
    sum->wait_bits = MAX(sum->wait_bits, input.wait_bits);
    if (input.origin_bits > sum->origin_bits) {
        sum->origin = input.origin;
        sum->origin_bits = input.origin_bits;
    }
}

static void relax_consumers(RaritySearch *search, uint32_t index) {
    FOR_EACH_IN_SPAN(consumer, search->graph->consumers,
                     condition_graph_get_node(search->graph, index)->consumers) {
        if (search->pending_inputs[consumer] > 0) {
            accumulate_rarity(&search->rarities[consumer], search->rarities[index]);
            if (--search->pending_inputs[consumer] == 0) {
                enqueue_condition(search, consumer);
            }
        }
    }
}

Rarity *rarity_compute_all(const ConditionGraph *graph, const bool *ignored) {
    uint32_t condition_count = graph->conditions->len;
    g_autofree uint32_t *pending_inputs = g_new(uint32_t, condition_count);
    g_autofree uint32_t *next = g_new(uint32_t, condition_count);
    g_autofree uint32_t *heads = g_new0(uint32_t, BUCKET_COUNT);
    RaritySearch search = {graph,          ignored, g_new0(Rarity, condition_count),
                           pending_inputs, next,    heads};
    for (uint32_t i = 0; i < condition_count; i++) {
        const Condition *condition = condition_graph_get_node(graph, i);
        pending_inputs[i] = condition->is_common ? 0
                            : condition->is_and  ? condition->input_count
                                                 : 1;
        if (pending_inputs[i] == 0) {
            enqueue_condition(&search, i);
        }
    }
    for (uint32_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        while (heads[bucket]) {
            uint32_t condition = heads[bucket] - 1;
            heads[bucket] = next[condition];
            relax_consumers(&search, condition);
        }
    }
    for (uint32_t i = 0; i < condition_count;
         i++) { // unreachable in the model, so the rarity is unknown
        search.rarities[i] = pending_inputs[i] > 0 ? (Rarity){0} : search.rarities[i];
    }
    return search.rarities;
}
