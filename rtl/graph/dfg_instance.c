// Instantiations and aliases: records port connections for the DTG, and builds a DFG in which all
// connections are operands of one instance node.
#include "rtl/graph/dfg_builder.h"

#include <string.h>

// Each instance in a statement repeats its parameters, up to this total number of syntax nodes.
enum { MAX_REPEATED_PARAMETER_NODES = 1 << 16 };

static bool is_one_of(const char *word, size_t length, const char *const *choices) {
    for (; *choices; choices++) {
        if (strlen(*choices) == length && g_ascii_strncasecmp(word, *choices, length) == 0) {
            return true;
        }
    }
    return false;
}

// Whether the first or last underscore-separated word of `name` is in `words`.
static bool has_prefix_or_suffix(const Syntax *name, const char *const *words) {
    const char *end = name->text + name->length;
    const char *first = memchr(name->text, '_', name->length);
    const char *last = memrchr(name->text, '_', name->length);
    return is_one_of(name->text, (first ? first : end) - name->text, words) ||
           (last && is_one_of(last + 1, end - last - 1, words));
}

// Infers a port's direction and role from its name. The direction is used only for black boxes.
static void infer_port_from_name(Connection *connection, const Syntax *name) {
    static const char *const clock_words[] = {"clk", "clock", "ck", "aclk", NULL};
    static const char *const reset_words[] = {"rst", "rstn", "reset", "resetn", "aresetn", NULL};
    static const char *const input_words[] = {"i", "ni", "pi", "in", NULL};
    static const char *const output_words[] = {"o", "no", "po", "out", NULL};
    bool is_input = has_prefix_or_suffix(name, input_words);
    if (is_input != has_prefix_or_suffix(name, output_words)) {
        connection->inferred_direction = is_input ? NODE_INPUT : NODE_OUTPUT;
    }
    if (connection->inferred_direction != NODE_OUTPUT &&
        (has_prefix_or_suffix(name, clock_words) || has_prefix_or_suffix(name, reset_words))) {
        connection->inferred_direction = NODE_INPUT;
        connection->role = has_prefix_or_suffix(name, clock_words) ? ROLE_CLOCK : ROLE_RESET;
    }
}

// Pushes the concatenation `node`, and returns its operands in Unit.connection_parts.
static Span push_concatenation(DfgBuilder *builder, const Syntax *node) {
    Unit *unit = builder->unit;
    Span parts = {unit->connection_parts->len, 0};
    uint32_t base = builder->operands->len;
    const Syntax *outer = builder->current_syntax;
    builder->current_syntax = node;
    SYNTAX_FOR_EACH_CHILD(child, node) {
        const Syntax *operand = syntax_unwrap_expression(child);
        if (!operand || syntax_is_token(operand)) {
            continue;
        }
        ConnectionPart part = {
            {unit->accesses->len, 0}, syntax_get_literal_width(operand), dfg_is_signal(operand)};
        builder->access_group++;
        dfg_push_expression(builder, operand, ROLE_DATA);
        part.accesses.count = unit->accesses->len - part.accesses.first;
        array_push(unit->connection_parts, &part);
        parts.count++;
    }
    dfg_builder_push_operand(
        builder, dfg_builder_pop_operator(builder, base, OPERATOR_CONCATENATION, 0), ROLE_DATA);
    builder->current_syntax = outer;
    return parts;
}

// Records a statement of the instance that is being built.
static uint32_t add_statement(DfgBuilder *builder, uint32_t node, const Syntax *syntax) {
    Statement statement = dfg_builder_make_statement(builder, node, syntax);
    statement.instance = builder->unit->instances->len;
    return array_push(builder->unit->statements, &statement);
}

// `name` is NULL for a positional connection. `is_implicit` is true for `.name`.
static void add_connection(DfgBuilder *builder, Connection connection, const Syntax *syntax,
                           const Syntax *name, const Syntax *value, bool is_implicit) {
    value = syntax_unwrap_expression(value);
    connection.port.name = name ? name->value : 0;
    connection.accesses.first = builder->unit->accesses->len;
    builder->access_group++;
    if (name && !connection.port.is_parameter) {
        infer_port_from_name(&connection, name);
    }

    uint32_t base = builder->operands->len;
    if (is_implicit) {
        dfg_builder_push_operand(builder, dfg_builder_access_name(builder, name->value, false),
                                 ROLE_DATA);
    } else if (value && value->kind == SYNTAX_ConcatenationExpression) {
        connection.parts = push_concatenation(builder, value);
    } else {
        dfg_push_expression(builder, value, ROLE_DATA);
    }
    uint32_t port = dfg_builder_pop_operator(builder, base, OPERATOR_PORT, connection.port.name);
    dfg_builder_push_operand(builder, port, connection.role);
    connection.statement = add_statement(builder, port, syntax);
    connection.value =
        connection.port.is_parameter ? symbols_store_constant(&builder->unit->symbols, value) : 0;
    connection.is_empty = !value && !is_implicit;
    connection.is_direct = is_implicit || dfg_is_signal(value);
    connection.accesses.count = builder->unit->accesses->len - connection.accesses.first;
    array_push(builder->unit->connections, &connection);
}

static bool is_bidirectional_switch(const Syntax *gate) {
    static const SyntaxKind keywords[] = {TOKEN_TranKeyword,     TOKEN_TranIf0Keyword,
                                          TOKEN_TranIf1Keyword,  TOKEN_RtranKeyword,
                                          TOKEN_RtranIf0Keyword, TOKEN_RtranIf1Keyword};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        if (gate[1].kind == keywords[i]) {
            return true;
        }
    }
    return false;
}

// A `tran` joins its first two terminals. `buf` and `not` have one input, the last; other gates
// have one output, the first.
static NodeCategory get_terminal_direction(const Syntax *gate, const Syntax *list,
                                           const Syntax *terminal, uint32_t position) {
    if (is_bidirectional_switch(gate)) {
        return position < 2 ? NODE_INOUT : NODE_INPUT;
    }
    bool has_single_input = gate[1].kind == TOKEN_BufKeyword || gate[1].kind == TOKEN_NotKeyword;
    bool is_output = has_single_input ? terminal != syntax_get_last_child(list) : position == 0;
    return is_output ? NODE_OUTPUT : NODE_INPUT;
}

static void add_connections(DfgBuilder *builder, const Syntax *list, const Syntax *gate) {
    Connection connection = {.port.is_parameter = list->kind == SYNTAX_ParameterValueAssignment};
    SYNTAX_FOR_EACH_CHILD(node, list) {
        if (syntax_is_token(node) || node->kind == SYNTAX_InstanceName ||
            node->kind == SYNTAX_WildcardPortConnection) {
            continue;
        }
        if (gate) {
            connection.inferred_direction =
                get_terminal_direction(gate, list, node, connection.port.position);
        }
        const Syntax *name = syntax_find_child(node, TOKEN_Identifier);
        add_connection(builder, connection, node, name, syntax_get_child(node, 0),
                       name && !connection.port.is_parameter &&
                           !syntax_find_child(node, TOKEN_OpenParenthesis));
        connection.port.position++;
    }
}

static Instance begin_instance(const DfgBuilder *builder, const Syntax *node) {
    return (Instance){.symbol = NO_INDEX,
                      .scope = builder->context.scope,
                      .block = builder->block_index,
                      .connections.first = builder->unit->connections->len,
                      .branches = dfg_builder_get_branches(builder, node)};
}

// The operands pushed since `base` are the connections of `instance`.
static void end_instance(DfgBuilder *builder, Instance instance, uint32_t base,
                         const Syntax *syntax) {
    instance.node = dfg_builder_pop_operator(builder, base, OPERATOR_INSTANCE, instance.module);
    instance.statement = add_statement(builder, instance.node, syntax);
    instance.connections.count = builder->unit->connections->len - instance.connections.first;
    array_push(builder->unit->instances, &instance);
    builder->block->has_instances = true;
}

void dfg_visit_alias(DfgBuilder *builder, const Syntax *node) {
    Instance instance = begin_instance(builder, node);
    instance.is_alias = true;
    uint32_t base = builder->operands->len;
    SYNTAX_FOR_EACH_CHILD(operand, node) {
        if (!syntax_is_token(operand)) {
            add_connection(builder, (Connection){.inferred_direction = NODE_INOUT}, operand, NULL,
                           operand, false);
        }
    }
    end_instance(builder, instance, base, node);
}

void dfg_visit_instantiation(DfgBuilder *builder, const Syntax *node) {
    NameHash module = syntax_get_name(node);
    const Syntax *parameters = syntax_find_child(node, SYNTAX_ParameterValueAssignment);
    size_t repeated_node_count = 0;
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind != SYNTAX_HierarchicalInstance) {
            continue;
        }
        const Syntax *name = syntax_find_child(child, SYNTAX_InstanceName);
        Instance instance = begin_instance(builder, node);
        instance.module = module;
        instance.symbol =
            symbols_find_member(&builder->unit->symbols, instance.scope, syntax_get_name(name));
        instance.has_wildcard = syntax_find_child(child, SYNTAX_WildcardPortConnection) != NULL;
        instance.is_array = syntax_find_child(name, SYNTAX_VariableDimension) != NULL;
        uint32_t base = builder->operands->len;
        if (parameters && repeated_node_count < MAX_REPEATED_PARAMETER_NODES) {
            repeated_node_count += parameters->size;
            add_connections(builder, parameters, NULL);
        }
        add_connections(builder, child, instance.module ? NULL : node);
        end_instance(builder, instance, base, child);
    }
}
