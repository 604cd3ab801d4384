// The operator types of DFG nodes.
#pragma once

#include "rtl/design/design.h"
#include "rtl/syntax/syntax.h"

// Values are stored in shards and index trained weights, so they are append-only.
typedef enum {
    OPERATOR_NONE = 0,
    OPERATOR_OTHER = 1,
    OPERATOR_MEMBER_ACCESS,
    OPERATOR_BIT_SELECT,
    OPERATOR_RANGE_SELECT,
    OPERATOR_CONCATENATION,
    OPERATOR_REPLICATION,
    OPERATOR_STREAM,
    OPERATOR_PATTERN,
    OPERATOR_CAST,
    OPERATOR_SIGN_CAST,
    OPERATOR_CALL,
    OPERATOR_SYSTEM_CALL,
    OPERATOR_CONDITIONAL,
    OPERATOR_INSIDE,
    OPERATOR_VALUE_RANGE,
    OPERATOR_LOGICAL_NOT,
    OPERATOR_LOGICAL_AND,
    OPERATOR_LOGICAL_OR,
    OPERATOR_IMPLICATION,
    OPERATOR_NOT,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_XNOR,
    OPERATOR_REDUCE_AND, // these three include their negations
    OPERATOR_REDUCE_OR,
    OPERATOR_REDUCE_XOR,
    OPERATOR_SIGN,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_POWER,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_ASSIGN,
    OPERATOR_NONBLOCKING_ASSIGN,
    OPERATOR_COMPOUND_ASSIGN,
    OPERATOR_INCREMENT, // or decrement
    OPERATOR_IF,
    OPERATOR_ELSE,
    OPERATOR_CASE,
    OPERATOR_CASE_ITEM,
    OPERATOR_CASE_DEFAULT,
    OPERATOR_LOOP,
    OPERATOR_EVENT_CONTROL,
    OPERATOR_POSEDGE,
    OPERATOR_NEGEDGE,
    OPERATOR_DECLARATION,
    OPERATOR_PORT,
    OPERATOR_INSTANCE,
    OPERATOR_END
} Operator;

static_assert((int)OPERATOR_END <= (int)MAX_OPERATOR_TYPES);

// How the result's width is derived from the widths of the data operands.
typedef enum { WIDTH_SPECIAL, WIDTH_BIT, WIDTH_FIRST, WIDTH_MAX, WIDTH_SUM } WidthRule;

// `kind` is an expression or selector. Returns OPERATOR_OTHER if no specific type applies.
Operator operator_from_syntax_kind(SyntaxKind kind);
WidthRule operator_get_width_rule(Operator type);
