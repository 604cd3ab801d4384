// Nodes are in topological order (operands first), so one pass computes every node's type.
#include "rtl/graph/widths.h"

#include "rtl/syntax/operators.h"

// The operand properties that determine an operator's width.
typedef struct {
    uint32_t first_type;            // of the first data operand
    int64_t max_width, total_width; // over the data operands; 0 if any width is unknown
} OperandSummary;

static OperandSummary summarize_operands(const Dfg *dfg, const uint32_t *types, uint32_t node,
                                         Span edges) {
    OperandSummary operands = {.first_type = NO_INDEX};
    bool is_total_known = true;
    bool is_max_known = true;
    for (uint32_t i = edges.first; i < edges.first + edges.count; i++) {
        const Edge *edge = &dfg->edges[i];
        uint32_t other = edge->to == node ? edge->from : edge->to;
        if (edge->role == ROLE_DATA) {
            const DfgNode *operand = &dfg->nodes[other];
            operands.first_type =
                operands.first_type == NO_INDEX ? types[other] : operands.first_type;
            operands.max_width = MAX(operands.max_width, operand->width);
            operands.total_width += operand->width;
            is_total_known &= operand->width > 0;
            is_max_known &=
                operand->width > 0 || operand->category == NODE_CONSTANT; // '0 has any width
        }
    }
    return (OperandSummary){operands.first_type == NO_INDEX ? TYPE_UNKNOWN : operands.first_type,
                            is_max_known ? operands.max_width : 0,
                            is_total_known ? operands.total_width : 0};
}

static int64_t get_value_or_zero(Constant constant) {
    return constant.kind ? constant.number : 0;
}

// `8'(x)` and `Width'(x)` specify a size; `byte'(x)` and `word_t'(x)` specify a type.
static uint32_t infer_cast_type(FoldContext *context, ScopeRef scope_ref, const Syntax *target) {
    uint32_t symbol = fold_resolve_name(context, scope_ref, target);
    int64_t size = get_value_or_zero(fold_constant(context, scope_ref, target));
    if (size ||
        (symbol != NO_INDEX && linker_get_symbol(context->linker, symbol)->kind != SYMBOL_TYPE)) {
        return fold_make_array_type(context, TYPE_BIT, size);
    }
    return fold_type(context, scope_ref, target);
}

static uint32_t infer_special_type(FoldContext *context, ScopeRef scope_ref, const DfgNode *node,
                                   uint32_t payload, uint32_t operand) {
    if (node->operator_type == OPERATOR_CALL) {
        return fold_symbol_type(context,
                                linker_resolve_symbol(context->linker, scope_ref.unit, payload));
    }
    const Syntax *term = symbols_get_term(scope_ref_get_table(scope_ref), payload);
    uint32_t element = fold_get_type(context, operand).element;
    switch (node->operator_type) {
    case OPERATOR_MEMBER_ACCESS:
        return fold_find_field(context, operand, node->name_hash);
    case OPERATOR_BIT_SELECT:
        return element;
    case OPERATOR_RANGE_SELECT: // an unknown type is assumed to be a bit vector
        return fold_make_array_type(context, operand == TYPE_UNKNOWN ? TYPE_BIT : element,
                                    fold_selector_size(context, scope_ref, term));
    case OPERATOR_REPLICATION:
        return fold_make_array_type(context, operand,
                                    get_value_or_zero(fold_constant(context, scope_ref, term)));
    case OPERATOR_CAST:
        return infer_cast_type(context, scope_ref, term);
    default:
        return TYPE_UNKNOWN;
    }
}

static uint32_t infer_operator_type(FoldContext *context, ScopeRef scope_ref, const DfgNode *node,
                                    uint32_t payload, OperandSummary operands) {
    switch (operator_get_width_rule(node->operator_type)) {
    case WIDTH_BIT:
        return TYPE_BIT;
    case WIDTH_FIRST:
        return operands.first_type;
    case WIDTH_MAX:
        return fold_make_array_type(context, TYPE_BIT, operands.max_width);
    case WIDTH_SUM:
        return fold_make_array_type(context, TYPE_BIT, operands.total_width);
    default:
        return infer_special_type(context, scope_ref, node, payload, operands.first_type);
    }
}

Dfg widths_annotate_dfg(DfgNode *nodes, FoldContext *context, const LinkedUnit *linked_unit,
                        const UnitBlock *block) {
    const Unit *unit = linked_unit->unit;
    const NodeTypeInfo *type_infos =
        &g_array_index(unit->type_infos, NodeTypeInfo, block->nodes.first);
    Dfg dfg = {nodes, NULL, block->nodes.count, block->edges.count};
    dfg.edges = dfg.edge_count ? &g_array_index(unit->edges, Edge, block->edges.first) : NULL;
    g_autofree uint32_t *types = g_new0(uint32_t, dfg.node_count);
    for (uint32_t i = 0; i < dfg.node_count; i++) {
        DfgNode *node = &nodes[i];
        const NodeTypeInfo *type_info = &type_infos[i];
        *node = g_array_index(unit->nodes, DfgNode, block->nodes.first + i);
        if (node->category == NODE_CONSTANT) {
            types[i] = fold_make_array_type(context, TYPE_BIT, node->width);
        } else if (node->category == NODE_OPERATOR) {
            uint32_t end = i + 1 < dfg.node_count ? type_info[1].first_edge : dfg.edge_count;
            Span edges = {type_info->first_edge, dfg.edges ? end - type_info->first_edge : 0};
            types[i] =
                infer_operator_type(context, (ScopeRef){linked_unit, type_info->scope}, node,
                                    type_info->payload, summarize_operands(&dfg, types, i, edges));
        } else {
            uint32_t symbol =
                linker_resolve_symbol(context->linker, linked_unit, type_info->payload);
            node->category = linker_get_symbol(context->linker, symbol)->category;
            types[i] = fold_symbol_type(context, symbol);
        }
        node->width = fold_get_type(context, types[i]).width;
    }
    return dfg;
}
