// Lowers constants and operators to cells. Recursion depth is bounded by the front end's.
#include "trojan/lower.h"

uint32_t lower_add_cell(Lowering *lowering, Cell cell, const uint32_t *operands,
                        uint32_t operand_count) {
    cell.block = lowering->circuit->blocks->len - 1;
    cell.line = lowering->line;
    return circuit_add_cell(lowering->circuit, cell, operands, operand_count);
}

const NodeTypeInfo *lower_get_type_info(const Lowering *lowering, uint32_t node) {
    return &g_array_index(lowering->unit->unit->type_infos, NodeTypeInfo,
                          lowering->block->nodes.first + node);
}

void lower_set_line(Lowering *lowering, uint32_t node) {
    const SourceRange *range = &lowering->block->range;
    uint32_t offset = lower_get_type_info(lowering, node)->offset;
    lowering->line = lexed_file_get_line(
        lowering->lexed_file, range->start + (offset < range->end - range->start ? offset : 0));
}

uint32_t lower_get_operand(const Lowering *lowering, uint32_t node, uint32_t index) {
    const Edge *edge =
        &lowering->dfg.edges[lower_get_type_info(lowering, node)->first_edge + index];
    return edge->to == node ? edge->from : edge->to;
}

uint32_t lower_count_operands(const Lowering *lowering, uint32_t node) {
    const NodeTypeInfo *type_info = lower_get_type_info(lowering, node);
    bool is_last = node + 1 == lowering->dfg.node_count;
    uint32_t operand_count =
        (is_last ? lowering->dfg.edge_count : type_info[1].first_edge) - type_info->first_edge;
    Operator last_operator =
        operand_count ? lowering->dfg.nodes[lower_get_operand(lowering, node, operand_count - 1)]
                            .operator_type
                      : 0;
    return operand_count -
           (last_operator >= OPERATOR_IF && last_operator <= OPERATOR_EVENT_CONTROL);
}

static Constant get_cell_constant(const Cell *cell) {
    bool is_exact = cell->is_known && cell->value != WIDE_CONSTANT_VALUE;
    return (Constant){cell->value, is_exact ? CONST_EXACT : CONST_UNKNOWN};
}

// The concatenation has at most 32 bits.
static Constant fold_concatenation(const Circuit *circuit, const uint32_t *operands,
                                   uint32_t operand_count) {
    Constant result = {0, CONST_EXACT};
    for (uint32_t i = 0; i < operand_count; i++) {
        const Cell *operand = circuit_get_cell(circuit, operands[i]);
        if (!operand->is_known || operand->width == 0 || operand->width > 32) {
            return (Constant){0};
        }
        uint64_t bits = (uint64_t)operand->value & ((UINT64_C(1) << operand->width) - 1);
        result.number = (uint32_t)((uint64_t)result.number << operand->width | bits);
    }
    return result;
}

static uint32_t fold_constant_cells(Lowering *lowering, Operator type, uint32_t width,
                                    const uint32_t *operands, uint32_t operand_count) {
    Cell result = {.type = CELL_CONSTANT, .width = width, .name = type};
    bool has_wide_operand = false;
    for (uint32_t i = 0; i < operand_count; i++) {
        const Cell *operand = circuit_get_cell(lowering->circuit, operands[i]);
        result.name =
            name_combine_hashes(name_combine_hashes(result.name, operand->name), operand->value);
        has_wide_operand |= operand->value == WIDE_CONSTANT_VALUE;
    }
    const Cell *first =
        circuit_get_cell(lowering->circuit, operand_count ? operands[0] : UNGUARDED);
    Constant value = {0};
    if (type == OPERATOR_RANGE_SELECT && first->is_known && first->value == 0) {
        value = (Constant){0, CONST_EXACT};
    } else if (type == OPERATOR_REPLICATION && first->is_known && first->width == 1) {
        value = (Constant){-first->value, CONST_EXACT};
    } else if (has_wide_operand || (type == OPERATOR_CONCATENATION && width > 32)) {
        value = (Constant){WIDE_CONSTANT_VALUE, width > 32 ? CONST_EXACT : CONST_UNKNOWN};
    } else if (type == OPERATOR_CONCATENATION) {
        value = fold_concatenation(lowering->circuit, operands, operand_count);
    } else if (operand_count == 2) {
        value = fold_operator(type, get_cell_constant(first),
                              get_cell_constant(circuit_get_cell(lowering->circuit, operands[1])));
    }
    result.is_known = value.kind;
    result.value = result.is_known ? value.number : 0;
    return lower_add_cell(lowering, result, NULL, 0);
}

uint32_t lower_not(Lowering *lowering, uint32_t cell) {
    return lower_operator(lowering, OPERATOR_LOGICAL_NOT, 1, &cell, 1);
}

// A constant operand is placed second.
static uint32_t lower_equal(Lowering *lowering, uint32_t left, uint32_t right) {
    bool is_swapped = circuit_is_constant(lowering->circuit, left);
    uint32_t operands[] = {is_swapped ? right : left, is_swapped ? left : right};
    const Cell *other = circuit_get_cell(lowering->circuit, operands[1]);
    if (circuit_get_cell(lowering->circuit, operands[0])->width == 1 && other->is_known) {
        return other->value ? operands[0] : lower_not(lowering, operands[0]);
    }
    return lower_add_cell(lowering, (Cell){.type = OPERATOR_EQUAL, .width = 1}, operands, 2);
}

static uint32_t lower_comparison(Lowering *lowering, Operator type, uint32_t left, uint32_t right) {
    bool is_swapped = type == OPERATOR_LESS_EQUAL || type == OPERATOR_GREATER;
    uint32_t cell =
        type <= OPERATOR_NOT_EQUAL
            ? lower_equal(lowering, left, right)
            : lower_add_cell(lowering, (Cell){.type = OPERATOR_GREATER_EQUAL, .width = 1},
                             (uint32_t[]){is_swapped ? right : left, is_swapped ? left : right}, 2);
    bool is_negated =
        type == OPERATOR_NOT_EQUAL || type == OPERATOR_LESS || type == OPERATOR_GREATER;
    return is_negated ? lower_not(lowering, cell) : cell;
}

uint32_t lower_operator(Lowering *lowering, Operator type, uint32_t width, const uint32_t *operands,
                        uint32_t operand_count) {
    bool all_constant = type != OPERATOR_CALL;
    uint32_t max_width = 0;
    for (uint32_t i = 0; i < operand_count; i++) {
        all_constant &= circuit_is_constant(lowering->circuit, operands[i]);
        max_width = MAX(max_width, circuit_get_cell(lowering->circuit, operands[i])->width);
    }
    // A replication's inner braces are a concatenation of one operand.
    bool is_braced = type == OPERATOR_CONCATENATION && operand_count == 1 &&
                     lowering->form == CIRCUIT_NORMALIZED;
    if (is_braced || (operand_count > 0 && (type == OPERATOR_CAST || type == OPERATOR_SIGN_CAST))) {
        return operands[0];
    }
    if (all_constant) {
        return fold_constant_cells(lowering, type, width, operands, operand_count);
    }
    if (type >= OPERATOR_EQUAL && type <= OPERATOR_GREATER_EQUAL) {
        if (operand_count == 2) {
            return lower_comparison(lowering, type, operands[0], operands[1]);
        }
        type = OPERATOR_OTHER; // an operand failed to parse
    }
    if (max_width <= 1 && type >= OPERATOR_NOT && type <= OPERATOR_OR) {
        type = type - OPERATOR_NOT + OPERATOR_LOGICAL_NOT;
    }
    type = type == OPERATOR_XNOR ? OPERATOR_XOR : type;
    return lower_add_cell(lowering, (Cell){.type = type, .width = width}, operands, operand_count);
}

static uint32_t lower_literal(Lowering *lowering, const DfgNode *node,
                              const NodeTypeInfo *type_info) {
    Cell cell = {.name = node->name_hash,
                 .value = type_info->payload,
                 .width = node->width,
                 .type = CELL_CONSTANT,
                 .is_known = true};
    if (type_info->payload == LITERAL_OTHER) {
        bool is_fill = type_info->syntax_kind == SYNTAX_UnbasedUnsizedLiteralExpression;
        cell.is_known = is_fill || node->width >= 64;
        cell.value = is_fill ? -1 : cell.is_known ? WIDE_CONSTANT_VALUE : 0;
    }
    return lower_add_cell(lowering, cell, NULL, 0);
}

static uint32_t lower_referenced_symbol(Lowering *lowering, const NodeTypeInfo *type_info) {
    return lower_symbol(lowering, linker_resolve_symbol(lowering->constant_folder->linker,
                                                        lowering->unit, type_info->payload));
}

static uint32_t lower_node(Lowering *lowering, uint32_t index) {
    const DfgNode *node = &lowering->dfg.nodes[index];
    const NodeTypeInfo *type_info = lower_get_type_info(lowering, index);
    if (node->category != NODE_OPERATOR) {
        return node->category == NODE_CONSTANT ? lower_literal(lowering, node, type_info)
                                               : lower_referenced_symbol(lowering, type_info);
    }
    uint32_t operand_count = lower_count_operands(lowering, index);
    Operator type = node->operator_type;
    if (type == OPERATOR_CONDITIONAL && operand_count == 3) {
        return lower_conditional(lowering, index);
    }
    uint32_t result =
        type == OPERATOR_CALL ? lower_inline_call(lowering, index, UNGUARDED) : NO_INDEX;
    if (result != NO_INDEX) {
        return result;
    }
    g_autofree uint32_t *operands = g_new(uint32_t, operand_count + 1);
    for (uint32_t i = 0; i < operand_count; i++) {
        operands[i] = lower_value(lowering, lower_get_operand(lowering, index, i));
    }
    if (type == OPERATOR_CALL) {
        operands[operand_count++] = lower_referenced_symbol(lowering, type_info);
    }
    if (type == OPERATOR_INSIDE && operand_count > 1) {
        for (uint32_t i = operand_count; i-- > 1;) {
            operands[i] = lower_operator(lowering, OPERATOR_EQUAL, 1,
                                         (uint32_t[]){operands[0], operands[i]}, 2);
        }
        return lower_operator(lowering, OPERATOR_LOGICAL_OR, 1, operands + 1, operand_count - 1);
    }
    uint32_t first_new_cell = lowering->circuit->cells->len;
    uint32_t cell = lower_operator(lowering, type, node->width, operands, operand_count);
    if (type == OPERATOR_MEMBER_ACCESS && cell >= first_new_cell) {
        Cell *access = circuit_get_cell(lowering->circuit, cell);
        access->name = node->name_hash;
        access->hash = name_combine_hashes(access->hash, access->name);
    }
    bool is_negated = type_info->syntax_kind == SYNTAX_UnaryBitwiseNandExpression ||
                      type_info->syntax_kind == SYNTAX_UnaryBitwiseNorExpression;
    bool is_reduction = type == OPERATOR_REDUCE_AND || type == OPERATOR_REDUCE_OR;
    return is_reduction && is_negated ? lower_not(lowering, cell) : cell;
}

uint32_t lower_value(Lowering *lowering, uint32_t node) {
    if (lowering->node_cells[node] == NO_INDEX) {
        uint32_t saved_line = lowering->line;
        lower_set_line(lowering, node);
        lowering->node_cells[node] = lower_node(lowering, node);
        lowering->line = saved_line;
    }
    return lowering->node_cells[node];
}
