// Evaluates integer constant expressions. A result that overflows or depends on a width is unknown.
#include "rtl/symbols/fold.h"

#include <string.h>

static constexpr Constant UNKNOWN_CONSTANT = {0, CONST_UNKNOWN};

uint32_t fold_resolve_name(const FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    NameHash package = 0;
    if (node && node->kind == SYNTAX_ScopedName && syntax_find_child(node, TOKEN_DoubleColon)) {
        package = syntax_get_name(syntax_get_child(node, 0));
        node = syntax_get_child(node, 1);
    }
    if (!node ||
        (node->kind != SYNTAX_IdentifierName && node->kind != SYNTAX_IdentifierSelectName)) {
        return NO_INDEX;
    }
    return linker_lookup_name(context->linker, scope_ref, package, syntax_get_name(node));
}

static bool has_selects(const Syntax *name) {
    return syntax_find_child(name, SYNTAX_ElementSelect) ||
           syntax_find_child(name, SYNTAX_IdentifierSelectName);
}

Constant fold_initializer(FoldContext *context, uint32_t index) {
    const Symbol *symbol = linker_get_symbol(context->linker, index);
    ScopeRef scope_ref = linker_get_scope(context->linker, index);
    Constant value = fold_constant(context, scope_ref,
                                   symbols_get_term(scope_ref_get_table(scope_ref), symbol->value));
    if (symbol->category == NODE_ENUM_VALUE && !symbol->value) {
        value = (Constant){0, CONST_EXACT};
    }
    if (__builtin_add_overflow(value.number, symbol->offset, &value.number)) {
        value = UNKNOWN_CONSTANT;
    }
    return value;
}

static Constant fold_symbol(FoldContext *context, uint32_t index) {
    if (context->get_symbol_value) {
        return context->get_symbol_value(context->user_data, index);
    }
    FoldedSymbol *folded = &context->symbols[index];
    if (!folded->has_value) {
        folded->has_value = true; // set first, so that a cyclic definition evaluates to unknown
        folded->value = fold_initializer(context, index);
        const Symbol *symbol = linker_get_symbol(context->linker, index);
        if (symbol->is_overridable || symbol->has_other_value) {
            folded->value.kind = MIN(folded->value.kind, CONST_OVERRIDABLE);
        }
    }
    return folded->value;
}

static bool checked_power(int64_t *result, int64_t base, int64_t exponent) {
    *result = 1;
    for (int64_t i = 0; i < MIN(exponent, 64); i++) {
        if (__builtin_mul_overflow(*result, base, result)) {
            return false;
        }
    }
    return exponent >= 0 && exponent <= 64;
}

static bool evaluate_binary(int64_t *result, Operator type, int64_t a, int64_t b) {
    switch (type) {
    case OPERATOR_ADD:
        return !__builtin_add_overflow(a, b, result);
    case OPERATOR_SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case OPERATOR_MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case OPERATOR_DIVIDE:
    case OPERATOR_MODULO:
        *result = b <= 0 ? 0 : type == OPERATOR_DIVIDE ? a / b : a % b;
        return b > 0;
    case OPERATOR_POWER:
        return checked_power(result, a, b);
    case OPERATOR_SHIFT_LEFT:
        return checked_power(result, 2, b) && !__builtin_mul_overflow(a, *result, result);
    case OPERATOR_SHIFT_RIGHT:
        *result = a >> CLAMP(b, 0, 63);
        return a >= 0 && b >= 0;
    default:
        break;
    }
    const struct {
        Operator type;
        int64_t result;
    } total_operators[] = {
        {OPERATOR_AND, a & b},
        {OPERATOR_OR, a | b},
        {OPERATOR_XOR, a ^ b},
        {OPERATOR_LOGICAL_AND, a && b},
        {OPERATOR_LOGICAL_OR, a || b},
        {OPERATOR_EQUAL, a == b},
        {OPERATOR_NOT_EQUAL, a != b},
        {OPERATOR_LESS, a < b},
        {OPERATOR_LESS_EQUAL, a <= b},
        {OPERATOR_GREATER, a > b},
        {OPERATOR_GREATER_EQUAL, a >= b},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(total_operators); i++) {
        if (total_operators[i].type == type) {
            *result = total_operators[i].result;
            return true;
        }
    }
    return false;
}

Constant fold_operator(Operator type, Constant a, Constant b) {
    Constant result = {0, MIN(a.kind, b.kind)};
    return result.kind && evaluate_binary(&result.number, type, a.number, b.number)
               ? result
               : UNKNOWN_CONSTANT;
}

static bool is_call_to(const Syntax *call, const char *name) {
    const Syntax *callee = syntax_find_child(syntax_get_child(call, 0), TOKEN_SystemIdentifier);
    return callee && callee->value == name_compute_hash(name, strlen(name));
}

static Constant fold_call(FoldContext *context, ScopeRef scope_ref, const Syntax *call) {
    const Syntax *argument =
        syntax_unwrap_expression(syntax_get_child(syntax_find_child(call, SYNTAX_ArgumentList), 0));
    if (is_call_to(call, "$clog2")) {
        Constant value = fold_constant(context, scope_ref, argument);
        value.number = value.number > 1 ? g_bit_storage(value.number - 1) : 0;
        return value;
    }
    // fold_type would interpret a select as an additional dimension.
    if (!is_call_to(call, "$bits") || has_selects(argument)) {
        return UNKNOWN_CONSTANT;
    }
    uint32_t width = fold_get_type(context, fold_type(context, scope_ref, argument)).width;
    return width ? (Constant){width, CONST_OVERRIDABLE} : UNKNOWN_CONSTANT;
}

static Constant fold_node(FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    const Constant zero = {0, CONST_EXACT};
    const Syntax *last = node + node->size - 1;
    if (syntax_is_literal(node)) {
        // A long string's value is a hash, which suits a generate condition but not a width.
        bool is_string = last->kind == TOKEN_StringLiteral && context->get_symbol_value;
        bool is_known =
            (last->kind == TOKEN_IntegerLiteral || is_string) && last->value <= INT64_MAX;
        return is_known ? (Constant){(int64_t)last->value, CONST_EXACT} : UNKNOWN_CONSTANT;
    }
    Operator type = operator_from_syntax_kind(node->kind);
    const Syntax *first = syntax_get_child(node, 0);
    switch (type) {
    case OPERATOR_OTHER: {
        uint32_t symbol =
            has_selects(node) ? NO_INDEX : fold_resolve_name(context, scope_ref, node);
        return symbol == NO_INDEX ? UNKNOWN_CONSTANT : fold_symbol(context, symbol);
    }
    case OPERATOR_CALL:
        return fold_call(context, scope_ref, node);
    case OPERATOR_CAST:
    case OPERATOR_SIGN_CAST:
        return fold_constant(context, scope_ref, syntax_get_last_child(node));
    case OPERATOR_SIGN:
        return fold_operator(node->kind == SYNTAX_UnaryMinusExpression ? OPERATOR_SUBTRACT
                                                                       : OPERATOR_ADD,
                             zero, fold_constant(context, scope_ref, first));
    case OPERATOR_LOGICAL_NOT:
        return fold_operator(OPERATOR_EQUAL, zero, fold_constant(context, scope_ref, first));
    case OPERATOR_CONDITIONAL: {
        Constant condition = fold_constant(context, scope_ref, first);
        Constant selected =
            fold_constant(context, scope_ref, syntax_get_child(node, condition.number ? 1 : 2));
        return (Constant){selected.number, MIN(selected.kind, condition.kind)};
    }
    default: {
        Constant left = fold_constant(context, scope_ref, first);
        return fold_operator(type, left,
                             fold_constant(context, scope_ref, syntax_get_child(node, 1)));
    }
    }
}

Constant fold_constant(FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    node = syntax_unwrap_expression(node);
    if (!node || context->depth == MAX_FOLD_DEPTH) {
        return UNKNOWN_CONSTANT;
    }
    context->depth++;
    Constant value = fold_node(context, scope_ref, node);
    context->depth--;
    return value;
}

ConstKind fold_selector(int64_t *low, int64_t *high, FoldContext *context, ScopeRef scope_ref,
                        const Syntax *node) {
    Constant left = fold_constant(context, scope_ref, syntax_get_child(node, 0));
    Constant right = left;
    if (left.kind && node->kind != SYNTAX_BitSelect) {
        right = fold_constant(context, scope_ref, syntax_get_child(node, 1));
    }
    if (left.kind && operator_from_syntax_kind(node->kind) == OPERATOR_RANGE_SELECT &&
        node->kind != SYNTAX_SimpleRangeSelect) {
        Constant last_offset = fold_operator(OPERATOR_SUBTRACT, right, (Constant){1, CONST_EXACT});
        bool is_ascending = node->kind == SYNTAX_AscendingRangeSelect;
        right = fold_operator(is_ascending ? OPERATOR_ADD : OPERATOR_SUBTRACT, left, last_offset);
    }
    *low = MIN(left.number, right.number);
    *high = MAX(left.number, right.number);
    bool fits_int32 = *low >= INT32_MIN && *high <= INT32_MAX;
    return fits_int32 ? MIN(left.kind, right.kind) : CONST_UNKNOWN;
}

int64_t fold_selector_size(FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    if (node &&
        node->kind != SYNTAX_SimpleRangeSelect) { // `[base +: size]`, or the dimension `[size]`
        Constant size = fold_constant(context, scope_ref, syntax_get_last_child(node));
        return size.kind && size.number > 0 ? size.number : 0;
    }
    int64_t low = 0;
    int64_t high = 0;
    return node && fold_selector(&low, &high, context, scope_ref, node) ? high - low + 1 : 0;
}
