// Evaluates `ifdef and its related directives, given a predicate for defined macros.
#pragma once

#include <stdint.h>

typedef enum : uint8_t {
    CONDITIONAL_IFDEF,
    CONDITIONAL_IFNDEF,
    CONDITIONAL_ELSIF,
    CONDITIONAL_ELSE,
    CONDITIONAL_ENDIF
} ConditionalKind;

typedef struct {
    bool (*is_defined)(void *context, const char *name);
    void *context;
} MacroPredicate;

// Zeroed at the start of a file.
typedef struct {
    uint32_t inactive_depth; // open conditionals from the outermost inactive one; 0 in active text
    bool was_taken;          // an earlier branch of that conditional was active
} ConditionalState;

// `condition` is a macro name, or a parenthesized expression of names (IEEE 1800-2023, 22.6).
bool condition_evaluate(const char *condition, MacroPredicate predicate);

// Advances `state` past one directive. `condition` may be NULL.
void conditional_state_apply(ConditionalState *state, ConditionalKind kind, const char *condition,
                             MacroPredicate predicate);
