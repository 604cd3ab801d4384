// Navigation in a flat syntax tree.
#include "rtl/syntax/syntax.h"

#include <xxhash.h>

NameHash name_compute_hash(const char *text, size_t length) {
    return XXH3_64bits(text, length) | 1ULL << 63;
}

const Syntax *syntax_get_child(const Syntax *node, int index) {
    if (node) {
        SYNTAX_FOR_EACH_CHILD(child, node) {
            if (!syntax_is_token(child) && index-- == 0) {
                return child;
            }
        }
    }
    return NULL;
}

const Syntax *syntax_get_last_child(const Syntax *node) {
    const Syntax *last = NULL;
    if (node) {
        SYNTAX_FOR_EACH_CHILD(child, node) {
            last = syntax_is_token(child) ? last : child;
        }
    }
    return last;
}

const Syntax *syntax_find_child(const Syntax *node, SyntaxKind kind) {
    if (node) {
        SYNTAX_FOR_EACH_CHILD(child, node) {
            if (child->kind == kind) {
                return child;
            }
        }
    }
    return NULL;
}

NameHash syntax_get_name(const Syntax *node) {
    const Syntax *identifier = syntax_find_child(node, TOKEN_Identifier);
    return identifier ? identifier->value : 0;
}

static bool is_wrapper(const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_ConditionalPredicate:
    case SYNTAX_ConditionalPattern:
        return !syntax_get_child(node, 1);
    case SYNTAX_ParenthesizedExpression:
    case SYNTAX_ParenthesizedPropertyExpr:
    case SYNTAX_ParenthesizedSequenceExpr:
    case SYNTAX_ParenthesizedEventExpression:
    case SYNTAX_SimplePropertyExpr:
    case SYNTAX_SimpleSequenceExpr:
    case SYNTAX_OrderedArgument:
    case SYNTAX_NamedArgument:
    case SYNTAX_EqualsValueClause:
    case SYNTAX_EqualsTypeClause:
    case SYNTAX_NamedType:
    case SYNTAX_StreamExpression:
    case SYNTAX_AssignmentPatternExpression:
    case SYNTAX_AssignmentPatternItem:
    case SYNTAX_TimingControlExpression:
    case SYNTAX_ElseClause:
        return true;
    default:
        return false;
    }
}

const Syntax *syntax_unwrap_expression(const Syntax *node) {
    while (node && is_wrapper(node)) {
        node = syntax_get_last_child(node);
    }
    return node;
}

bool syntax_is_literal(const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_IntegerLiteralExpression:
    case SYNTAX_IntegerVectorExpression:
    case SYNTAX_UnbasedUnsizedLiteralExpression:
    case SYNTAX_RealLiteralExpression:
    case SYNTAX_TimeLiteralExpression:
    case SYNTAX_StringLiteralExpression:
        return true;
    default:
        return false;
    }
}

uint32_t syntax_get_literal_width(const Syntax *literal) {
    bool is_vector = literal->kind == SYNTAX_IntegerVectorExpression;
    if (is_vector && literal->size > 1 && literal[1].kind == TOKEN_IntegerLiteral) {
        return literal[1].value <= INT32_MAX ? literal[1].value : 0;
    }
    return is_vector || literal->kind == SYNTAX_IntegerLiteralExpression ? 32 : 0;
}
