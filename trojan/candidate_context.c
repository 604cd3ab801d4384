#include "trojan/candidate_context.h"

enum {
    MIN_PEER_BITS = 6,
    MAX_TRACED_OPERANDS = 8,
    MAX_TRACED_DEPTH = 3,
    MAX_TRACED_DRIVES = 16,
    MIN_ODD_RUNS = 5
};

typedef struct {
    uint32_t comparison_count, sink_count;
} ModuleCounts;

// The copies of a cell in several instances count once.
static ModuleCounts *count_peers(const GArray *candidates, const ConditionGraph *graph) {
    const Circuit *circuit = graph->circuit;
    ModuleCounts *counts = g_new0(ModuleCounts, circuit->module_count);
    g_autoptr(GHashTable) seen = index_map_new();
    for (guint i = 0; i < candidates->len; i++) {
        const TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
        const Condition *equal =
            condition_graph_get_node(graph, condition_get_index(candidate->cell, true));
        bool is_sink = candidate->kind == CANDIDATE_SINK;
        if ((is_sink || equal->measures[MATCH_WIDTH] >= MIN_PEER_BITS) &&
            g_hash_table_add(seen,
                             GSIZE_TO_POINTER(circuit_get_cell(circuit, candidate->cell)->hash))) {
            ModuleCounts *module = &counts[circuit_get_block(circuit, candidate->cell)->module];
            module->sink_count += is_sink;
            module->comparison_count += !is_sink;
        }
    }
    return counts;
}

static void describe_trigger(CandidateContext *context, const TrojanCandidate *candidate,
                             const ConditionGraph *graph) {
    const Circuit *circuit = graph->circuit;
    const FanoutImpact *impact = &candidate->impact;
    const DecoderInput *input = condition_graph_find_decoder_input(graph, candidate->origin);
    if (input && !graph->properties[input->source].is_counter) {
        const Cell *source = circuit_get_cell(circuit, input->source);
        context->decoder = *input;
        context->reads_input = source->is_external || source->type == OPERATOR_INSTANCE;
        for (uint32_t i = 0; i < impact->payload_count; i++) {
            context->feeds_back |= impact->payloads[i].target == input->source;
        }
    }
    uint32_t counter = candidate->nonessential_rarity.counter;
    counter = counter ? counter : candidate->rarity.counter;
    if (counter) {
        const SignalProperties *properties = &graph->properties[counter];
        context->is_counter_hidden = graph->exposures[counter] == MIXING_NO_PATH;
        context->is_counter_cleared =
            properties->is_reloaded && impact->reloaded_counter != counter;
        context->is_counter_free = !properties->is_reloaded;
        context->is_counter_shared = properties->comparison_count > 2;
    }
}

static void trace_sink_value(CandidateContext *context, const Circuit *circuit, uint32_t value,
                             uint32_t sink, int depth) {
    value = circuit_resolve_wires(circuit, value);
    const Cell *cell = circuit_get_cell(circuit, value);
    context->is_circulating |= value == sink && depth > 0;
    context->mixes_data |= cell->type == OPERATOR_XOR;
    if (cell->type < OPERATOR_END && cell->operands.count <= MAX_TRACED_OPERANDS &&
        depth < MAX_TRACED_DEPTH) {
        FOR_EACH_OPERAND(operand, circuit, value) {
            trace_sink_value(context, circuit, operand, sink, depth + 1);
        }
    }
}

static void describe_sink(CandidateContext *context, const Circuit *circuit,
                          const ModuleCounts *counts, uint32_t drive) {
    uint32_t sink = circuit_get_cell(circuit, drive)->target;
    const Cell *cell = circuit_get_cell(circuit, sink);
    if (MAX(cell->width, 1) <= context->sink_width) {
        return;
    }
    context->sink_width = MAX(cell->width, 1);
    context->sink_count = counts[circuit_get_block(circuit, drive)->module].sink_count;
    context->is_circulating = context->mixes_data = false;
    for (uint32_t i = 0; i < MIN(cell->operands.count, MAX_TRACED_DRIVES); i++) {
        uint32_t other = circuit_get_operand(circuit, sink, i);
        if (circuit_classify_drive(circuit, other) == DRIVE_DATA) {
            trace_sink_value(context, circuit, circuit_get_operand(circuit, other, 1), sink, 0);
        }
    }
    context->mixes_data &= !context->is_circulating; // as in an unused LFSR
}

static void describe_tampering(CandidateContext *context, const ConditionGraph *graph,
                               Payload payload) {
    const Circuit *circuit = graph->circuit;
    uint32_t site = payload.target ? payload.target : payload.cell;
    const Cell *value = circuit_get_cell(
        circuit, payload.target
                     ? circuit_resolve_wires(circuit, circuit_get_operand(circuit, payload.cell, 1))
                     : payload.cell);
    context->target_width = MAX(context->target_width, circuit_get_cell(circuit, site)->width);
    context->is_target_shown |= graph->exposures[site] == MIXING_NONE;
    context->inverts |= payload.kind != PAYLOAD_REPLACES &&
                        (value->type == OPERATOR_XOR || value->type == OPERATOR_NOT ||
                         value->type == OPERATOR_LOGICAL_NOT);
    context->forces_odd_value |=
        value->is_known && __builtin_popcountll(value->value ^ value->value >> 1) >= MIN_ODD_RUNS;
}

void candidates_add_contexts(GArray *candidates, const ConditionGraph *graph) {
    const Circuit *circuit = graph->circuit;
    g_autofree ModuleCounts *counts = count_peers(candidates, graph);
    for (guint i = 0; i < candidates->len; i++) {
        TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
        CandidateContext *context = &candidate->context;
        if (candidate->kind == CANDIDATE_TRIGGER) {
            context->peer_count =
                counts[circuit_get_block(circuit, candidate_get_origin(candidate))->module]
                    .comparison_count;
            describe_trigger(context, candidate, graph);
        } else if (candidate->kind == CANDIDATE_SINK) {
            describe_sink(context, circuit, counts, candidate->cell);
        }
        for (uint32_t j = 0; j < candidate->impact.payload_count; j++) {
            Payload payload = candidate->impact.payloads[j];
            if (payload.kind == PAYLOAD_IDLES) {
                describe_sink(context, circuit, counts, payload.cell);
            } else if (payload.kind < PAYLOAD_IDLES) {
                describe_tampering(context, graph, payload);
            }
        }
    }
}
