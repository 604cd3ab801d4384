// Adds nodes, edges and accesses to a unit.
#include "rtl/graph/dfg_builder.h"

static uint32_t truncate_name_hash(NameHash name) {
    return name ? MAX((uint32_t)name, 1) : 0;
}

static NodeTypeInfo *get_type_info(const DfgBuilder *builder, uint32_t node) {
    return &g_array_index(builder->unit->type_infos, NodeTypeInfo,
                          builder->block->nodes.first + node);
}

static uint32_t add_node(DfgBuilder *builder, uint64_t key, DfgNode node, uint32_t payload) {
    NodeTypeInfo type_info = {builder->block->edges.count, payload, builder->context.scope,
                              builder->current_syntax->start - builder->root->start,
                              builder->current_syntax->kind};
    array_push(builder->unit->nodes, &node);
    array_push(builder->unit->type_infos, &type_info);
    index_map_set(builder->node_by_key, key, builder->block->nodes.count);
    return builder->block->nodes.count++;
}

void dfg_builder_push_operand(DfgBuilder *builder, uint32_t node, EdgeRole role) {
    if (node != NO_INDEX) {
        array_push(builder->operands, &(Operand){node, role, false});
    }
}

void dfg_builder_push_target(DfgBuilder *builder, uint32_t node) {
    if (node != NO_INDEX) {
        array_push(builder->operands, &(Operand){node, ROLE_DATA, true});
    }
}

void dfg_builder_push_guard(DfgBuilder *builder) {
    dfg_builder_push_operand(builder, builder->context.guard, builder->context.guard_role);
}

uint32_t dfg_builder_pop_operator(DfgBuilder *builder, uint32_t base, Operator type,
                                  NameHash name) {
    const GArray *operands = builder->operands;
    uint64_t key = name_combine_hashes(type, name);
    for (guint i = base; i < operands->len; i++) {
        const Operand *operand = &g_array_index(operands, Operand, i);
        key = name_combine_hashes(key, (uint64_t)operand->node << 8 | operand->role << 1 |
                                           operand->is_written);
    }
    uint32_t node = index_map_get(builder->node_by_key, key);
    if (node == NO_INDEX) {
        node =
            add_node(builder, key, (DfgNode){truncate_name_hash(name), 0, NODE_OPERATOR, type}, 0);
        for (guint i = base; i < operands->len; i++) {
            const Operand *operand = &g_array_index(operands, Operand, i);
            Edge edge = {operand->is_written ? node : operand->node,
                         operand->is_written ? operand->node : node, operand->role,
                         builder->block->timing};
            array_push(builder->unit->edges, &edge);
            builder->block->edges.count++;
        }
    }
    g_array_set_size(builder->operands, base);
    return node;
}

void dfg_builder_set_term(DfgBuilder *builder, uint32_t node, const Syntax *term) {
    if (!get_type_info(builder, node)->payload) {
        get_type_info(builder, node)->payload =
            symbols_store_constant(&builder->unit->symbols, term);
    }
}

void dfg_builder_set_symbol(DfgBuilder *builder, uint32_t node, uint32_t symbol) {
    get_type_info(builder, node)->payload = symbol;
}

uint32_t dfg_builder_add_signal(DfgBuilder *builder, uint32_t symbol) {
    uint64_t key = name_combine_hashes(KEY_SIGNAL, symbol);
    uint32_t node = index_map_get(builder->node_by_key, key);
    if (node != NO_INDEX) {
        return node;
    }
    NameHash name = symbols_get_symbol(&builder->unit->symbols, symbol)->name;
    return add_node(builder, key, (DfgNode){.name_hash = truncate_name_hash(name)}, symbol);
}

uint32_t dfg_builder_add_constant(DfgBuilder *builder, const Syntax *literal) {
    NameHash name = 0;
    SYNTAX_FOR_EACH_CHILD(token, literal) {
        name = name_combine_hashes(name, name_compute_hash(token->text, token->length));
    }
    uint64_t key = name_combine_hashes(KEY_CONSTANT, name);
    uint32_t node = index_map_get(builder->node_by_key, key);
    if (node != NO_INDEX) {
        return node;
    }
    DfgNode constant = {truncate_name_hash(name), syntax_get_literal_width(literal), NODE_CONSTANT,
                        0};
    const Syntax *last = literal + literal->size - 1;
    uint64_t value = last->kind == TOKEN_IntegerLiteral ? last->value : NUMBER_UNKNOWN;
    bool is_zero = last->kind == TOKEN_UnbasedUnsizedLiteral && last->text[1] == '0';
    uint64_t leading_bits = value >> MAX(0, (int)g_bit_storage(value) - 32);
    uint32_t stored_value =
        value == NUMBER_UNKNOWN ? LITERAL_OTHER : MIN(leading_bits, LITERAL_OTHER - 1);
    return add_node(builder, key, constant, is_zero ? 0 : stored_value);
}

static void add_step(DfgBuilder *builder, const Syntax *node) {
    AccessStep step = {0};
    if (node->kind == TOKEN_Identifier) {
        step.member = node->value;
    } else {
        const Syntax *selector = syntax_get_child(node, 0);
        step.selector = symbols_store_constant(&builder->unit->symbols, selector);
        step.is_range = selector && selector->kind != SYNTAX_BitSelect;
    }
    array_push(builder->unit->steps, &step);
}

BranchSet dfg_builder_get_branches(const DfgBuilder *builder, const Syntax *node) {
    const BlockVariant *variant = builder->variant;
    return (BranchSet){
        {[BRANCH_GENERATE] = variant->generate_branch,
         [BRANCH_IFDEF] = ifdef_map_find_branch(builder->ifdef_map, variant->config, node)}};
}

void dfg_builder_add_access(DfgBuilder *builder, uint32_t node, Access access,
                            const Syntax *const *steps) {
    access.scope = builder->context.scope;
    access.node = node;
    symbols_get_symbol(&builder->unit->symbols, access.symbol)->is_loop_variable |=
        access.is_write && builder->context.is_loop_header;
    access.branches = dfg_builder_get_branches(builder, builder->current_syntax);
    access.role = access.is_write ? ROLE_DATA : builder->context.role;
    NameHash name = symbols_get_symbol(&builder->unit->symbols, access.symbol)->name;
    for (int i = 0; i < MAX_RESETS && access.role == ROLE_PREDICATE; i++) {
        access.role = builder->resets[i] == name ? ROLE_RESET : ROLE_PREDICATE;
    }
    uint64_t key = name_combine_hashes(name_combine_hashes(KEY_ACCESS, builder->access_group),
                                       (uint64_t)node << 8 | access.role << 1 | access.is_write);
    key = name_combine_hashes(key, (uint64_t)access.branches.ids[BRANCH_GENERATE] << 32 |
                                       access.branches.ids[BRANCH_IFDEF]);
    if (index_map_get(builder->node_by_key, key) != NO_INDEX) {
        return;
    }
    index_map_set(builder->node_by_key, key, 0);
    access.steps.first = builder->unit->steps->len;
    for (uint32_t i = 0; i < access.steps.count; i++) {
        add_step(builder, steps[i]);
    }
    array_push(builder->unit->accesses, &access);
    builder->block->accesses.count++;
}

Statement dfg_builder_make_statement(const DfgBuilder *builder, uint32_t node,
                                     const Syntax *syntax) {
    const ParsedConfig *config = builder->variant->config;
    SourcePosition first = parsed_config_get_position(config, syntax->start);
    SourcePosition last =
        parsed_config_get_position(config, MAX(syntax->end, syntax->start + 1) - 1);
    return (Statement){builder->block_index, node, NO_INDEX, first,
                       last.input == first.input ? last.line : first.line};
}

uint32_t dfg_builder_add_statement(DfgBuilder *builder, uint32_t node, const Syntax *syntax) {
    Statement statement = dfg_builder_make_statement(builder, node, syntax);
    uint64_t key =
        name_combine_hashes(name_combine_hashes(KEY_STATEMENT, node), statement.position.line);
    if (!builder->context.is_loop_header && index_map_get(builder->node_by_key, key) == NO_INDEX) {
        index_map_set(builder->node_by_key, key, array_push(builder->unit->statements, &statement));
    }
    return node;
}

uint32_t dfg_builder_access_symbol(DfgBuilder *builder, uint32_t symbol, bool is_write) {
    uint32_t node = dfg_builder_add_signal(builder, symbol);
    dfg_builder_add_access(builder, node, (Access){.symbol = symbol, .is_write = is_write}, NULL);
    return node;
}

uint32_t dfg_builder_access_name(DfgBuilder *builder, NameHash name, bool is_write) {
    if (!name) {
        return NO_INDEX;
    }
    uint32_t symbol =
        symbols_lookup_or_add(&builder->unit->symbols, builder->context.scope, 0, name);
    return dfg_builder_access_symbol(builder, symbol, is_write);
}
