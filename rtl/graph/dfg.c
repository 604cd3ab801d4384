// DFG construction for statements and declarations. A branch, loop or event control is an operator
// node (a guard) with an edge to each assignment and guard nested in it.
#include "rtl/graph/dfg.h"

#include "rtl/graph/dfg_builder.h"
#include "rtl/symbols/declare.h"

enum { MAX_VISIT_DEPTH = 1200 }; // above the parser's limit, so only long operator chains reach it

static void visit_children(DfgBuilder *builder, const Syntax *node) {
    SYNTAX_FOR_EACH_CHILD(child, node) {
        dfg_visit_syntax(builder, child);
    }
}

// Creates a guard node from the operands pushed since `base`, and makes it the current guard.
static void enter_guard(DfgBuilder *builder, uint32_t base, Operator type) {
    dfg_builder_push_guard(builder);
    builder->context.guard = dfg_builder_pop_operator(builder, base, type, 0);
    builder->context.guard_role = ROLE_PREDICATE;
}

// Local scopes are keyed by nesting depth, which is the same in every configuration of a block.
static void enter_scope(DfgBuilder *builder) {
    builder->context.scope = symbols_open_scope(&builder->unit->symbols, builder->context.scope,
                                                SCOPE_NESTED, builder->block_index);
}

static bool contains_name(const Syntax *node, NameHash name) {
    for (const Syntax *descendant = node; node && descendant < node + node->size; descendant++) {
        if (descendant->kind == TOKEN_Identifier && descendant->value == name) {
            return true;
        }
    }
    return false;
}

static void visit_if(DfgBuilder *builder, const Syntax *node) {
    const Syntax *predicate = syntax_find_child(node, SYNTAX_ConditionalPredicate);
    if (!predicate) {
        return;
    }
    uint32_t base = builder->operands->len;
    dfg_push_expression(builder, predicate, ROLE_PREDICATE);
    for (int i = 0; i < MAX_RESETS && builder->resets[i] && builder->operands->len > base; i++) {
        if (contains_name(predicate, builder->resets[i])) {
            g_array_index(builder->operands, Operand, base).role = ROLE_RESET;
        }
    }
    enter_guard(builder, base, OPERATOR_IF);
    for (const Syntax *branch = predicate + predicate->size; branch < node + node->size;
         branch += branch->size) {
        if (branch->kind == SYNTAX_ElseClause) {
            enter_guard(builder, base, OPERATOR_ELSE);
        }
        dfg_visit_syntax(builder, branch);
    }
}

static bool is_case_item(const Syntax *node) {
    return node->kind == SYNTAX_StandardCaseItem || node->kind == SYNTAX_DefaultCaseItem ||
           node->kind == SYNTAX_PatternCaseItem;
}

// Visits a case statement, case item or loop: first the conditions, then the body they guard.
static void visit_guarded(DfgBuilder *builder, const Syntax *node, Operator type) {
    const Syntax *body = syntax_get_last_child(node);
    if (node->kind == SYNTAX_DoWhileStatement) {
        body = syntax_get_child(node, syntax_find_child(node, SYNTAX_NamedLabel) ? 1 : 0);
    }
    uint32_t base = builder->operands->len;
    builder->context.is_loop_header = node->kind == SYNTAX_ForLoopStatement;
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (type == OPERATOR_CASE ? !is_case_item(child) : child != body) {
            dfg_push_expression(builder, child, ROLE_PREDICATE);
        }
    }
    builder->context.is_loop_header = false;
    enter_guard(builder, base, type);
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (type == OPERATOR_CASE ? is_case_item(child) : child == body) {
            dfg_visit_syntax(builder, child);
        }
    }
}

static void visit_foreach_list(DfgBuilder *builder, const Syntax *list) {
    SYNTAX_FOR_EACH_CHILD(child, list) {
        if (child != list + 1 && syntax_get_name(child)) {
            symbols_add_symbol(&builder->unit->symbols,
                               &(Symbol){syntax_get_name(child), .scope = builder->context.scope,
                                         .category = NODE_VARIABLE, .is_loop_variable = true});
        }
    }
}

static Operator get_edge_operator(const Syntax *node) {
    if (node->kind != SYNTAX_SignalEventExpression) {
        return OPERATOR_NONE;
    }
    if (syntax_find_child(node, TOKEN_NegEdgeKeyword)) {
        return OPERATOR_NEGEDGE;
    }
    bool is_rising =
        syntax_find_child(node, TOKEN_PosEdgeKeyword) || syntax_find_child(node, TOKEN_EdgeKeyword);
    return is_rising ? OPERATOR_POSEDGE : OPERATOR_NONE;
}

static int count_edge_events(const Syntax *node) {
    int count = 0;
    for (const Syntax *descendant = node; descendant < node + node->size; descendant++) {
        count += get_edge_operator(descendant) != 0;
    }
    return count;
}

// With several edge events, those on signals that `body` also reads are asynchronous resets.
static void push_event(DfgBuilder *builder, const Syntax *event, const Syntax *body,
                       int edge_count) {
    const Syntax *signal = syntax_get_child(event, 0);
    Operator edge = get_edge_operator(event);
    dfg_push_expression(builder, syntax_find_child(event, SYNTAX_IffEventClause), ROLE_PREDICATE);
    if (!edge || !signal) {
        dfg_push_expression(builder, signal, ROLE_EVENT);
        return;
    }
    NameHash name = 0; // the last identifier, so that `bus.clock` and `bus.reset` differ
    for (const Syntax *descendant = signal; descendant < signal + signal->size; descendant++) {
        name = descendant->kind == TOKEN_Identifier ? descendant->value : name;
        descendant += descendant->kind == SYNTAX_ElementSelect ? descendant->size - 1 : 0;
    }
    EdgeRole role = edge_count > 1 && contains_name(body, name) ? ROLE_RESET : ROLE_CLOCK;
    for (int i = 0; i < MAX_RESETS && role == ROLE_RESET; i++) {
        if (!builder->resets[i] || builder->resets[i] == name) {
            builder->resets[i] = name;
            break;
        }
    }
    uint32_t base = builder->operands->len;
    dfg_push_expression(builder, signal, role);
    dfg_builder_push_operand(builder, dfg_builder_pop_operator(builder, base, edge, 0), role);
}

static void visit_timing_control(DfgBuilder *builder, const Syntax *node) {
    const Syntax *body = syntax_get_last_child(node);
    const Syntax *control = syntax_find_child(node, SYNTAX_EventControlWithExpression);
    uint32_t base = builder->operands->len;
    int edge_count = control ? count_edge_events(control) : 0;
    for (const Syntax *event = control; control && event < control + control->size; event++) {
        if (event->kind == SYNTAX_SignalEventExpression) {
            push_event(builder, event, body, edge_count);
        }
    }
    dfg_push_expression(builder, syntax_get_child(syntax_find_child(node, SYNTAX_EventControl), 0),
                        ROLE_EVENT);
    if (builder->operands->len > base) {
        enter_guard(builder, base, OPERATOR_EVENT_CONTROL);
        builder->context.guard_role = edge_count > 0 ? ROLE_CLOCK : ROLE_EVENT;
    }
    dfg_visit_syntax(builder, body);
}

static void visit_initializers(DfgBuilder *builder, const Syntax *declaration) {
    SYNTAX_FOR_EACH_CHILD(child, declaration) {
        const Syntax *initializer = syntax_find_child(child, SYNTAX_EqualsValueClause);
        if (initializer) {
            uint32_t target = dfg_builder_access_name(builder, syntax_get_name(child), true);
            dfg_add_assignment(builder, child, target, dfg_visit_syntax(builder, initializer));
        }
    }
}

static void visit_statement(DfgBuilder *builder, const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_ConditionalStatement:
        visit_if(builder, node);
        break;
    case SYNTAX_CaseStatement:
        visit_guarded(builder, node, OPERATOR_CASE);
        break;
    case SYNTAX_StandardCaseItem:
    case SYNTAX_PatternCaseItem:
        visit_guarded(builder, node, OPERATOR_CASE_ITEM);
        break;
    case SYNTAX_DefaultCaseItem:
        visit_guarded(builder, node, OPERATOR_CASE_DEFAULT);
        break;
    case SYNTAX_TimingControlStatement:
        visit_timing_control(builder, node);
        break;
    case SYNTAX_ReturnStatement:
        if (builder->function != NO_INDEX) {
            uint32_t target = dfg_builder_access_symbol(builder, builder->function, true);
            dfg_add_assignment(builder, node, target,
                               dfg_visit_syntax(builder, syntax_get_last_child(node)));
        }
        break;
    case SYNTAX_SequentialBlockStatement:
    case SYNTAX_ParallelBlockStatement:
        if (syntax_find_child(node, SYNTAX_DataDeclaration) ||
            syntax_find_child(node, SYNTAX_ParameterDeclarationStatement)) {
            enter_scope(builder);
        }
        visit_children(builder, node);
        break;
    default: // a loop
        enter_scope(builder);
        visit_guarded(builder, node, OPERATOR_LOOP);
    }
}

static uint32_t visit_node(DfgBuilder *builder, const Syntax *node) {
    DfgContext outer = builder->context;
    switch (node->kind) {
    case SYNTAX_ConditionalStatement:
    case SYNTAX_CaseStatement:
    case SYNTAX_StandardCaseItem:
    case SYNTAX_PatternCaseItem:
    case SYNTAX_DefaultCaseItem:
    case SYNTAX_TimingControlStatement:
    case SYNTAX_ReturnStatement:
    case SYNTAX_SequentialBlockStatement:
    case SYNTAX_ParallelBlockStatement:
    case SYNTAX_ForLoopStatement:
    case SYNTAX_ForeachLoopStatement:
    case SYNTAX_LoopStatement:
    case SYNTAX_DoWhileStatement:
    case SYNTAX_ForeverStatement:
        visit_statement(builder, node);
        builder->context = outer;
        return NO_INDEX;
    case SYNTAX_ForeachLoopList:
        visit_foreach_list(builder, node);
        return dfg_visit_syntax(builder, syntax_get_child(node, 0));
    case SYNTAX_DelayControl:
    case SYNTAX_Delay3:
        return NO_INDEX;
    default:
        if (!declare_symbols(&builder->unit->symbols, outer.scope, node)) {
            return dfg_visit_expression(builder, node);
        }
        visit_initializers(builder, node + (node->kind == SYNTAX_ParameterDeclarationStatement));
        return NO_INDEX;
    }
}

uint32_t dfg_visit_syntax(DfgBuilder *builder, const Syntax *node) {
    node = syntax_unwrap_expression(node);
    if (!node || syntax_is_token(node)) {
        return NO_INDEX;
    }
    if (builder->depth == MAX_VISIT_DEPTH) {
        uint32_t base = builder->operands->len;
        dfg_push_names(builder, node);
        return dfg_builder_pop_operator(builder, base, OPERATOR_OTHER, 0);
    }
    const Syntax *outer = builder->current_syntax;
    builder->current_syntax = node;
    builder->depth++;
    uint32_t result = visit_node(builder, node);
    builder->depth--;
    builder->current_syntax = outer;
    return result;
}

// A parameter or typedef writes the names it declares, including enum values, and reads the names
// in its type.
static void visit_definition(DfgBuilder *builder, const Syntax *node) {
    node += node->kind == SYNTAX_ParameterDeclarationStatement;
    uint32_t base = builder->operands->len;
    dfg_builder_push_target(builder, dfg_builder_access_name(builder, syntax_get_name(node), true));
    for (const Syntax *list = node; list < node + node->size; list++) {
        if (list != node && list->kind != SYNTAX_EnumType) {
            continue;
        }
        SYNTAX_FOR_EACH_CHILD(child, list) {
            if (child->kind == SYNTAX_Declarator || child->kind == SYNTAX_TypeAssignment) {
                dfg_builder_push_target(
                    builder, dfg_builder_access_name(builder, syntax_get_name(child), true));
            }
        }
    }
    bool is_value = node->kind == SYNTAX_ParameterDeclaration;
    dfg_push_names(builder, is_value ? syntax_get_child(node, 0) : node);
    dfg_builder_add_statement(
        builder, dfg_builder_pop_operator(builder, base, OPERATOR_DECLARATION, 0), node);
    visit_initializers(builder, node);
}

static void visit_function(DfgBuilder *builder, const Syntax *node) {
    SymbolTable *table = &builder->unit->symbols;
    builder->function =
        symbols_lookup_or_add(table, builder->context.scope, 0, declare_get_function_name(node));
    builder->context.scope = declare_get_function_scope(table, builder->context.scope, node);
    dfg_builder_access_symbol(builder, builder->function, true);
    dfg_builder_access_symbol(builder, builder->function, false); // a task is driven by its callers
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind != SYNTAX_FunctionPrototype) {
            dfg_visit_syntax(builder, child);
        }
    }
}

static void visit_defparam(DfgBuilder *builder, const Syntax *node) {
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind == SYNTAX_DefParamAssignment) {
            uint32_t target = dfg_visit_lvalue(builder, syntax_get_child(child, 0));
            dfg_add_assignment(builder, child, target,
                               dfg_visit_syntax(builder, syntax_get_child(child, 1)));
        }
    }
}

static void visit_block_variant(DfgBuilder *builder, const BlockVariant *variant) {
    builder->context = (DfgContext){.scope = variant->scope, .guard = NO_INDEX};
    builder->variant = variant;
    builder->unit->symbols.config = variant->config;
    builder->root = builder->current_syntax = variant->node;
    switch (variant->kind) {
    case BLOCK_NET_ASSIGN:
        (variant->node->kind == SYNTAX_NetAlias ? dfg_visit_alias
                                                : visit_initializers)(builder, variant->node);
        break;
    case BLOCK_INSTANCE:
        (variant->node->kind == SYNTAX_DefParam ? visit_defparam
                                                : dfg_visit_instantiation)(builder, variant->node);
        break;
    case BLOCK_FUNCTION:
        visit_function(builder, variant->node);
        break;
    case BLOCK_PARAMETER:
    case BLOCK_TYPEDEF:
        visit_definition(builder, variant->node);
        break;
    default:
        visit_children(builder, variant->node);
    }
}

static EdgeTiming get_block_timing(const BlockVariant *variant) {
    if (variant->kind == BLOCK_ALWAYS_FF ||
        (variant->kind == BLOCK_ALWAYS && count_edge_events(variant->node))) {
        return TIMING_SEQUENTIAL;
    }
    return variant->kind == BLOCK_ALWAYS_LATCH ? TIMING_LATCH : TIMING_COMBINATIONAL;
}

// Most blocks are identical in every configuration, and need only one visit.
static bool is_same_variant(const BlockVariant *variant, const BlockVariant *previous) {
    const Syntax *a = variant->node;
    const Syntax *b = previous->node;
    bool is_equal = variant->scope == previous->scope &&
                    variant->generate_branch == previous->generate_branch &&
                    variant->range.start == previous->range.start && a->size == b->size;
    for (uint32_t i = 0; is_equal && i < a->size; i++) {
        is_equal = a[i].kind == b[i].kind && a[i].value == b[i].value &&
                   a[i].start - a->start == b[i].start - b->start;
    }
    return is_equal;
}

void dfg_add_block(Unit *unit, const IfdefMap *ifdef_map, const BlockVariant *variants,
                   uint32_t variant_count) {
    UnitBlock *block = &g_array_index(unit->blocks, UnitBlock, variants->block);
    block->nodes.first = unit->nodes->len;
    block->edges.first = unit->edges->len;
    block->accesses.first = unit->accesses->len;
    block->timing = get_block_timing(variants);
    block->guard = variants->guard;
    g_autoptr(GHashTable) node_by_key = index_map_new();
    g_autoptr(GArray) operands = ARRAY_NEW(Operand);
    DfgBuilder builder = {unit,     block,     variants->block,     node_by_key,
                          operands, ifdef_map, .function = NO_INDEX};
    for (uint32_t i = 0; i < variant_count; i++) {
        block->guard = variants[i].guard == block->guard ? block->guard : UNCONDITIONAL;
        if (i == 0 || !is_same_variant(&variants[i], &variants[i - 1])) {
            visit_block_variant(&builder, &variants[i]);
        }
    }
    if (block->nodes.count == 0) {
        dfg_builder_pop_operator(&builder, 0, OPERATOR_OTHER, 0);
    }
}
