#include "rtl/preprocess/conditionals.h"

#include <glib.h>
#include <string.h>

enum { MAX_EXPRESSION_DEPTH = 256 };
typedef enum { PRECEDENCE_IMPLICATION, PRECEDENCE_OR, PRECEDENCE_AND, PRECEDENCE_UNARY } Precedence;

typedef struct {
    const char *position;
    MacroPredicate predicate;
} ConditionParser;

static bool consume_operator(ConditionParser *parser, const char *text) {
    parser->position += strspn(parser->position, " \t\n");
    bool matches = strncmp(parser->position, text, strlen(text)) == 0;
    parser->position += matches ? strlen(text) : 0;
    return matches;
}

static bool parse_expression(ConditionParser *parser, Precedence precedence, int depth);

static bool parse_operand(ConditionParser *parser, int depth) {
    if (consume_operator(parser, "!")) {
        return !parse_expression(parser, PRECEDENCE_UNARY, depth + 1);
    }
    if (consume_operator(parser, "(")) {
        bool value = parse_expression(parser, PRECEDENCE_IMPLICATION, depth + 1);
        consume_operator(parser, ")");
        return value;
    }
    size_t length = strcspn(parser->position, " \t\n()!&|<-");
    g_autofree char *name = g_strndup(parser->position, length);
    parser->position += length;
    return parser->predicate.is_defined(parser->predicate.context, name);
}

static bool parse_expression(ConditionParser *parser, Precedence precedence, int depth) {
    if (depth > MAX_EXPRESSION_DEPTH) {
        return false;
    }
    bool value = parse_operand(parser, depth);
    while (precedence <= PRECEDENCE_AND && consume_operator(parser, "&&")) {
        value &= parse_expression(parser, PRECEDENCE_UNARY, depth + 1);
    }
    while (precedence <= PRECEDENCE_OR && consume_operator(parser, "||")) {
        value |= parse_expression(parser, PRECEDENCE_AND, depth + 1);
    }
    if (precedence == PRECEDENCE_IMPLICATION && consume_operator(parser, "->")) {
        return parse_expression(parser, precedence, depth + 1) || !value;
    }
    if (precedence == PRECEDENCE_IMPLICATION && consume_operator(parser, "<->")) {
        return parse_expression(parser, precedence, depth + 1) == value;
    }
    return value;
}

bool condition_evaluate(const char *condition, MacroPredicate predicate) {
    return *condition == '(' ? parse_operand(&(ConditionParser){condition, predicate}, 0)
                             : predicate.is_defined(predicate.context, condition);
}

void conditional_state_apply(ConditionalState *state, ConditionalKind kind, const char *condition,
                             MacroPredicate predicate) {
    if (kind == CONDITIONAL_ENDIF) {
        state->inactive_depth -= state->inactive_depth > 0;
    } else if (kind == CONDITIONAL_IFDEF || kind == CONDITIONAL_IFNDEF) {
        if (state->inactive_depth > 0) {
            state->inactive_depth++;
        } else if ((condition && condition_evaluate(condition, predicate)) ==
                   (kind == CONDITIONAL_IFNDEF)) {
            *state = (ConditionalState){1, false};
        }
    } else if (state->inactive_depth == 0) {
        *state = (ConditionalState){1, true};
    } else if (state->inactive_depth == 1 && !state->was_taken &&
               (!condition || condition_evaluate(condition, predicate))) {
        state->inactive_depth = 0;
    }
}
