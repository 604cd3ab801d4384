// Conditions are compared by their syntax and never evaluated, so the result holds for all
// parameter values and macro definitions.
#include "rtl/symbols/branches.h"

#include <string.h>

enum { SELECTOR_TRUTH, SELECTOR_VALUE, SELECTOR_CASE, SELECTOR_MACRO, SELECTOR_DIRECTIVE };

// Combines `hash` with `node`. Returns 0 if `hash` is 0, or if `node` uses a name declared in a
// generate loop.
static uint64_t hash_expression(uint64_t hash, const SymbolTable *table, GenerateContext context,
                                const Syntax *node) {
    for (const Syntax *item = node; hash && item < node + node->size; item++) {
        uint64_t value = item->size;
        if (item->kind == TOKEN_Identifier) {
            uint32_t symbol = symbols_lookup_name(table, context.scope, item->value);
            // A scope's index exceeds those of its ancestors.
            if (symbol != NO_INDEX &&
                symbols_get_symbol(table, symbol)->scope >= context.loop_scope) {
                return 0;
            }
            value = name_combine_hashes(item->value, symbol);
        } else if (syntax_is_token(item)) {
            value = name_compute_hash(item->text, item->length);
        }
        hash = name_combine_hashes(name_combine_hashes(hash, item->kind), value);
    }
    return hash;
}

static uint64_t seed_selector(const SymbolTable *table, GenerateContext context, int kind) {
    return name_combine_hashes(kind, symbols_get_scope(table, context.scope)->owner);
}

// Returns the value of an integer literal below 2^32, otherwise NO_INDEX.
static uint32_t get_literal_value(const Syntax *node) {
    const Syntax *last = node + node->size - 1;
    uint32_t width = syntax_get_literal_width(node);
    bool is_known = syntax_is_literal(node) && last->kind == TOKEN_IntegerLiteral &&
                    last->value >> MIN(width, 31) == 0;
    return is_known ? last->value : NO_INDEX;
}

uint32_t branches_enter_if(SymbolTable *table, GenerateContext context, const Syntax *condition,
                           bool is_true) {
    condition = syntax_unwrap_expression(condition);
    while (condition && condition->kind == SYNTAX_UnaryLogicalNotExpression) {
        condition = syntax_unwrap_expression(syntax_get_child(condition, 0));
        is_true = !is_true;
    }
    if (!condition) {
        return context.branch;
    }
    const Syntax *left = syntax_get_child(condition, 0);
    const Syntax *right = syntax_get_child(condition, 1);
    bool is_inequality = condition->kind == SYNTAX_InequalityExpression;
    bool is_comparison = right && (is_inequality || condition->kind == SYNTAX_EqualityExpression);
    uint64_t selector = hash_expression(seed_selector(table, context, SELECTOR_TRUTH), table,
                                        context, is_comparison ? left : condition);
    if (is_comparison) {
        is_true = is_true != is_inequality;
        selector = hash_expression(selector, table, context, right);
    }
    if (!selector) {
        return context.branch;
    }
    uint32_t branch = symbols_add_branch(table, context.branch, selector, is_true);
    if (is_comparison && is_true && get_literal_value(right) != NO_INDEX) {
        // `P == 1` also excludes `P == 2`.
        selector =
            hash_expression(seed_selector(table, context, SELECTOR_VALUE), table, context, left);
        branch = symbols_add_branch(table, branch, selector, get_literal_value(right));
    }
    return branch;
}

uint64_t branches_hash_case(const SymbolTable *table, GenerateContext context, const Syntax *node) {
    uint64_t hash = seed_selector(table, context, SELECTOR_CASE);
    SYNTAX_FOR_EACH_CHILD(item, node) {
        if (item->kind != SYNTAX_StandardCaseItem && item->kind != SYNTAX_DefaultCaseItem) {
            hash = hash_expression(hash, table, context, item);
            continue;
        }
        const Syntax *body = syntax_get_last_child(item);
        for (const Syntax *label = item + 1; body && label < body; label += label->size) {
            hash = hash_expression(hash, table, context, label);
        }
    }
    return hash;
}

// The text from `offset` to the next boundary is in `branch`.
typedef struct {
    uint32_t offset, branch;
} Boundary;

// Whether all conditionals on `macro` agree, because no input defines it.
static bool is_constant_macro(const char *macro, const InputFile *inputs, uint32_t input_count) {
    bool is_constant = *macro != '('; // an expression of macros
    for (uint32_t i = 0; is_constant && i < input_count; i++) {
        is_constant = !macro_summary_find_definition(&inputs[i].lexed->macros, macro, NULL);
    }
    return is_constant;
}

void ifdef_map_init(IfdefMap *map, SymbolTable *table, const InputFile *inputs,
                    uint32_t input_count) {
    const LexedFile *lexed = inputs[0].lexed;
    uint32_t branch_count = lexed->branches->len;
    bool has_undef = false;
    for (uint32_t i = 0; branch_count > 0 && i < input_count; i++) {
        has_undef |= strstr(inputs[i].lexed->text, "`undef") != NULL;
    }
    // Per IfdefBranch: the BranchCondition in which it is taken, and that in which a later one can
    // be.
    g_autofree uint32_t *taken = g_new(uint32_t, branch_count);
    g_autofree uint32_t *skipped = g_new(uint32_t, branch_count);
    for (uint32_t i = 0; i < branch_count; i++) {
        const IfdefBranch *branch = &g_array_index(lexed->branches, IfdefBranch, i);
        uint32_t outer = branch->parent == NO_BRANCH ? UNCONDITIONAL : taken[branch->parent];
        taken[i] = skipped[i] = branch->previous == NO_BRANCH ? outer : skipped[branch->previous];
        if (branch->macro) {
            uint64_t selector =
                !has_undef && is_constant_macro(branch->macro, inputs, input_count)
                    ? name_combine_hashes(SELECTOR_MACRO,
                                          name_compute_hash(branch->macro, strlen(branch->macro)))
                    : name_combine_hashes(SELECTOR_DIRECTIVE, i);
            taken[i] = symbols_add_branch(table, taken[i], selector, !branch->is_negated);
            skipped[i] = symbols_add_branch(table, skipped[i], selector, branch->is_negated);
        }
    }
    map->boundaries = ARRAY_NEW(Boundary);
    array_push(map->boundaries, &(Boundary){0, UNCONDITIONAL});
    for (guint i = 0; branch_count > 0 && i < lexed->directives->len; i++) {
        const DirectiveSpan *span = &g_array_index(lexed->directives, DirectiveSpan, i);
        if (span->kind == DIRECTIVE_CONDITIONAL) {
            uint32_t branch = span->index == NO_BRANCH ? UNCONDITIONAL : taken[span->index];
            array_push(map->boundaries, &(Boundary){span->start, branch});
        }
    }
}

void ifdef_map_clear(IfdefMap *map) {
    g_array_unref(map->boundaries);
}

uint32_t ifdef_map_find_branch(const IfdefMap *map, const ParsedConfig *config,
                               const Syntax *node) {
    if (map->boundaries->len == 1) {
        return UNCONDITIONAL;
    }
    // A range that extends to the end of the parsed text is attributed to the outermost file.
    SourceRange range =
        parsed_config_get_range(config, &(Syntax){.start = node->start, .end = INT32_MAX});
    const Boundary *boundary = &g_array_index(map->boundaries, Boundary, 0);
    for (uint32_t count = map->boundaries->len; count > 1; count -= count / 2) {
        boundary += boundary[count / 2].offset <= range.start ? count / 2 : 0;
    }
    return boundary->branch;
}
