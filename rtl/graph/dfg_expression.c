// DFG construction for expressions: signal references, operators, calls and assignments.
#include "rtl/graph/dfg_builder.h"

enum { MAX_REFERENCE_STEPS = 16 };

// A signal reference: `package::root.member[select]...`
typedef struct {
    NameHash package, root;
    const Syntax *steps[MAX_REFERENCE_STEPS]; // identifiers and ElementSelect nodes
    uint32_t step_count;
} Reference;

// A name's nodes are in source order, so one linear pass parses it.
static bool parse_reference(Reference *reference, const Syntax *name) {
    reference->package = reference->root = reference->step_count = 0;
    for (const Syntax *node = name; node < name + name->size; node++) {
        switch (node->kind) {
        case SYNTAX_IdentifierName:
        case SYNTAX_IdentifierSelectName:
        case SYNTAX_ScopedName:
        case SYNTAX_MemberAccessExpression:
        case SYNTAX_ElementSelectExpression:
        case TOKEN_Dot:
            break;
        case TOKEN_DoubleColon:
            reference->package = reference->root;
            reference->root = 0;
            break;
        case TOKEN_Identifier:
        case SYNTAX_ElementSelect:
            if (!reference->root) {
                reference->root = node->value;
            } else if (reference->step_count < MAX_REFERENCE_STEPS) {
                reference->steps[reference->step_count++] = node;
            }
            node += node->size - 1;
            break;
        default:
            return false;
        }
    }
    return reference->root != 0;
}

bool dfg_is_signal(const Syntax *node) {
    Reference reference;
    return node && parse_reference(&reference, node);
}

static uint32_t get_reference_symbol(DfgBuilder *builder, const Reference *reference) {
    return symbols_lookup_or_add(&builder->unit->symbols, builder->context.scope,
                                 reference->package, reference->root);
}

void dfg_push_expression(DfgBuilder *builder, const Syntax *node, EdgeRole role) {
    EdgeRole outer = builder->context.role;
    builder->context.role = role == ROLE_DATA ? outer : role;
    dfg_builder_push_operand(builder, dfg_visit_syntax(builder, node), role);
    builder->context.role = outer;
}

static void push_children(DfgBuilder *builder, const Syntax *node, EdgeRole role) {
    if (node) {
        SYNTAX_FOR_EACH_CHILD(child, node) {
            dfg_push_expression(builder, child, role);
        }
    }
}

void dfg_push_names(DfgBuilder *builder, const Syntax *node) {
    for (const Syntax *descendant = node; node && descendant < node + node->size; descendant++) {
        Reference reference;
        bool is_name = descendant->kind == SYNTAX_IdentifierName ||
                       descendant->kind == SYNTAX_IdentifierSelectName ||
                       descendant->kind == SYNTAX_ScopedName;
        if (is_name && parse_reference(&reference, descendant)) {
            dfg_builder_push_operand(builder,
                                     dfg_builder_access_symbol(
                                         builder, get_reference_symbol(builder, &reference), false),
                                     ROLE_DATA);
            descendant += descendant->kind == SYNTAX_ScopedName ? descendant->size - 1 : 0;
        } else { // as in $root.a.b: skip the prefixes, which would also fail to parse
            while (descendant->kind == SYNTAX_ScopedName &&
                   descendant[1].kind == SYNTAX_ScopedName) {
                descendant++;
            }
        }
    }
}

// Edges are directed from the signal through its steps for a read, and in reverse for a write.
static uint32_t apply_step(DfgBuilder *builder, uint32_t parent_node, const Syntax *step,
                           bool is_write) {
    uint32_t base = builder->operands->len;
    array_push(builder->operands, &(Operand){parent_node, ROLE_DATA, is_write});
    if (step->kind == TOKEN_Identifier) {
        return dfg_builder_pop_operator(builder, base, OPERATOR_MEMBER_ACCESS, step->value);
    }
    const Syntax *selector = syntax_get_child(step, 0);
    push_children(builder, selector, ROLE_INDEX);
    Operator type = selector ? operator_from_syntax_kind(selector->kind) : OPERATOR_OTHER;
    uint32_t node = dfg_builder_pop_operator(builder, base, type, 0);
    if (type == OPERATOR_RANGE_SELECT) {
        dfg_builder_set_term(builder, node, selector);
    }
    return node;
}

static uint32_t visit_reference(DfgBuilder *builder, const Reference *reference, bool is_write) {
    uint32_t symbol = get_reference_symbol(builder, reference);
    uint32_t node = dfg_builder_add_signal(builder, symbol);
    for (uint32_t i = 0; i < reference->step_count; i++) {
        node = apply_step(builder, node, reference->steps[i], is_write);
    }
    Access access = {.symbol = symbol, .steps.count = reference->step_count, .is_write = is_write};
    dfg_builder_add_access(builder, node, access, reference->steps);
    return node;
}

// Recurses only into constructs whose nesting depth slang's parser limits.
uint32_t dfg_visit_lvalue(DfgBuilder *builder, const Syntax *node) {
    node = syntax_unwrap_expression(node);
    if (!node || syntax_is_token(node)) {
        return NO_INDEX;
    }
    Reference reference;
    if (parse_reference(&reference, node)) {
        return visit_reference(builder, &reference, true);
    }
    Operator type = operator_from_syntax_kind(node->kind);
    if (type != OPERATOR_CONCATENATION && type != OPERATOR_STREAM && type != OPERATOR_PATTERN) {
        return dfg_visit_syntax(builder, node);
    }
    uint32_t base = builder->operands->len;
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (type != OPERATOR_STREAM || child->kind == SYNTAX_StreamExpression) {
            dfg_builder_push_target(builder, dfg_visit_lvalue(builder, child));
        }
    }
    return dfg_builder_pop_operator(builder, base, type, 0);
}

uint32_t dfg_add_assignment(DfgBuilder *builder, const Syntax *syntax, uint32_t target,
                            uint32_t value) {
    uint32_t base = builder->operands->len;
    dfg_builder_push_target(builder, target);
    dfg_builder_push_operand(builder, value, ROLE_DATA);
    dfg_builder_push_guard(builder);
    return dfg_builder_add_statement(
        builder, dfg_builder_pop_operator(builder, base, OPERATOR_ASSIGN, 0), syntax);
}

static uint32_t visit_assignment(DfgBuilder *builder, const Syntax *node, Operator type) {
    uint32_t base = builder->operands->len;
    dfg_builder_push_target(builder, dfg_visit_lvalue(builder, syntax_get_child(node, 0)));
    if (type == OPERATOR_COMPOUND_ASSIGN || type == OPERATOR_INCREMENT) {
        dfg_push_expression(builder, syntax_get_child(node, 0), ROLE_DATA);
    }
    dfg_push_expression(builder, syntax_get_child(node, 1), ROLE_DATA);
    dfg_builder_push_guard(builder);
    return dfg_builder_add_statement(builder, dfg_builder_pop_operator(builder, base, type, 0),
                                     node);
}

// Argument directions are known only for a function or task declared in the same file.
static void push_arguments(DfgBuilder *builder, const Syntax *arguments, uint32_t callee) {
    const SymbolTable *table = &builder->unit->symbols;
    PortKey key = {0};
    SYNTAX_FOR_EACH_CHILD(argument, arguments) {
        key.name = syntax_get_name(argument);
        const Symbol *function = callee == NO_INDEX ? NULL : symbols_get_symbol(table, callee);
        uint32_t port = function && function->kind == SYMBOL_FUNCTION
                            ? symbols_find_port(table, function->inner_scope, key)
                            : NO_INDEX;
        NodeCategory direction =
            port == NO_INDEX ? NODE_INPUT : symbols_get_symbol(table, port)->category;
        if (direction != NODE_OUTPUT) {
            dfg_push_expression(builder, argument, ROLE_DATA);
        }
        if (direction != NODE_INPUT) {
            dfg_builder_push_target(builder, dfg_visit_lvalue(builder, argument));
        }
        key.position++;
    }
}

static uint32_t visit_call(DfgBuilder *builder, const Syntax *node, bool is_statement) {
    const Syntax *callee = node->kind == SYNTAX_InvocationExpression ? node + 1 : node;
    const Syntax *system_name = syntax_find_child(callee, TOKEN_SystemIdentifier);
    uint32_t base = builder->operands->len;
    uint32_t symbol = NO_INDEX;
    Reference reference;
    if (parse_reference(&reference, callee) && reference.step_count == 0) {
        symbol = get_reference_symbol(builder, &reference);
    } else if (!system_name) {
        dfg_push_expression(builder, callee, ROLE_DATA); // a method, and its object
    }
    const Syntax *arguments = syntax_find_child(node, SYNTAX_ArgumentList);
    if (arguments) {
        push_arguments(builder, arguments, symbol);
    }
    if (is_statement) {
        dfg_builder_push_guard(builder);
    }
    if (symbol == NO_INDEX) {
        return dfg_builder_pop_operator(builder, base,
                                        system_name ? OPERATOR_SYSTEM_CALL : OPERATOR_OTHER,
                                        system_name ? system_name->value : 0);
    }
    bool has_target = is_statement;
    for (guint i = base; i < builder->operands->len; i++) {
        has_target |= g_array_index(builder->operands, Operand, i).is_written;
    }
    // A caller reads a function's result, but drives a task and thereby the task's outputs.
    uint32_t call = dfg_builder_pop_operator(builder, base, OPERATOR_CALL, reference.root);
    dfg_builder_set_symbol(builder, call, symbol);
    dfg_builder_add_access(builder, call, (Access){.symbol = symbol, .is_write = is_statement},
                           NULL);
    return has_target ? dfg_builder_add_statement(builder, call, node) : call;
}

static uint32_t visit_structured_pattern(DfgBuilder *builder, const Syntax *node, Operator type) {
    g_autoptr(GArray) items = ARRAY_NEW(PatternItem);
    uint32_t base = builder->operands->len;
    SYNTAX_FOR_EACH_CHILD(item, node) {
        uint32_t index = builder->operands->len;
        dfg_push_expression(builder, item, ROLE_DATA);
        if (builder->operands->len > index) {
            const Syntax *key = syntax_get_child(item, 0);
            array_push(
                items,
                &(PatternItem){key && key->kind == SYNTAX_IdentifierName ? syntax_get_name(key) : 0,
                               builder->block_index, NO_INDEX});
        }
    }
    uint32_t pattern = dfg_builder_pop_operator(builder, base, type, 0);
    for (guint i = 0; i < items->len; i++) {
        g_array_index(items, PatternItem, i).node = pattern;
    }
    g_array_append_vals(builder->unit->pattern_items, items->data, items->len);
    return pattern;
}

static uint32_t visit_operator(DfgBuilder *builder, const Syntax *node, Operator type) {
    uint32_t base = builder->operands->len;
    bool has_size = type == OPERATOR_CAST || type == OPERATOR_REPLICATION;
    if (has_size) {
        dfg_push_expression(builder, syntax_get_child(node, 1), ROLE_DATA);
        dfg_push_expression(builder, syntax_get_child(node, 0), ROLE_DATA);
    } else if (type == OPERATOR_CONDITIONAL) {
        dfg_push_expression(builder, syntax_get_child(node, 0), ROLE_PREDICATE);
        dfg_push_expression(builder, syntax_get_child(node, 1), ROLE_DATA);
        dfg_push_expression(builder, syntax_get_child(node, 2), ROLE_DATA);
    } else if (type == OPERATOR_INSIDE) {
        dfg_push_expression(builder, syntax_get_child(node, 0), ROLE_DATA);
        push_children(builder, syntax_get_child(node, 1), ROLE_DATA);
    } else {
        push_children(builder, node, ROLE_DATA);
    }
    if (type == OPERATOR_OTHER && builder->operands->len == base) {
        return NO_INDEX;
    }
    // Casts to `int` and to `byte` have the same operands, and must not be deduplicated.
    const Syntax *size = has_size ? syntax_get_child(node, 0) : NULL;
    bool is_keyword_cast = size && size->size > 1 && size[1].kind >= TOKEN_AcceptOnKeyword;
    uint32_t result = dfg_builder_pop_operator(
        builder, base, type, is_keyword_cast ? name_compute_hash(size[1].text, size[1].length) : 0);
    if (size) {
        dfg_builder_set_term(builder, result, size);
    }
    return result;
}

// `a++`, `a += b` and a call with an inout port visit an operand twice, as a write and as a read.
// Their results are memoized; otherwise the work would be exponential in the nesting depth.
static uint32_t visit_memoized(DfgBuilder *builder, const Syntax *node, Operator type) {
    uint64_t key =
        name_combine_hashes(name_combine_hashes(KEY_VISIT, builder->access_group), (uintptr_t)node);
    uint32_t result = index_map_get(builder->node_by_key, key);
    if (result == NO_INDEX) {
        result = type == OPERATOR_CALL ? visit_call(builder, node, false)
                                       : visit_assignment(builder, node, type);
        index_map_set(builder->node_by_key, key, result);
    }
    return result;
}

uint32_t dfg_visit_expression(DfgBuilder *builder, const Syntax *node) {
    if (node->kind == SYNTAX_ExpressionStatement) {
        const Syntax *inner = syntax_get_last_child(node); // a label may come first
        bool is_call =
            inner && (inner->kind == SYNTAX_InvocationExpression || dfg_is_signal(inner));
        return is_call ? visit_call(builder, inner, true) : dfg_visit_syntax(builder, inner);
    }
    Reference reference;
    if (parse_reference(&reference, node)) {
        return visit_reference(builder, &reference, false);
    }
    if (syntax_is_literal(node)) {
        return dfg_builder_add_constant(builder, node);
    }
    Operator type = operator_from_syntax_kind(node->kind);
    if (type == OPERATOR_ASSIGN || type == OPERATOR_NONBLOCKING_ASSIGN) {
        return visit_assignment(builder, node, type);
    }
    if (type == OPERATOR_COMPOUND_ASSIGN || type == OPERATOR_INCREMENT || type == OPERATOR_CALL) {
        return visit_memoized(builder, node, type);
    }
    return node->kind == SYNTAX_StructuredAssignmentPattern
               ? visit_structured_pattern(builder, node, type)
               : visit_operator(builder, node, type);
}
