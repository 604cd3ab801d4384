#include "rtl/macros/macro_state.h"

// Includes can repeat exponentially. The parser's own limit on repeated text reports such a file.
enum { MAX_DIRECTIVE_STEPS = 1 << 22 };

typedef struct IncludeFrame IncludeFrame;
struct IncludeFrame {
    MacroState *state;
    const LoadedFile *root, *file;
    const IncludeFrame *parent;
    size_t *step_count;
};

static void insert_predefined(MacroState *state, MacroEntryKind kind) {
    const GArray *directives = state->predefined->directives;
    for (guint i = directives->len; i-- > 0;) { // the first wins, as in macro_find_definition
        MacroEntry *entry = &g_array_index(directives, MacroEntry, i);
        if (entry->kind == kind) {
            g_hash_table_insert(state->macros, (char *)entry->name, entry);
        }
    }
}

MacroState macro_state_new(const MacroSummary *predefined, GHashTable *external) {
    MacroState state = {g_hash_table_new(g_str_hash, g_str_equal), predefined, external};
    insert_predefined(&state, MACRO_DEFINE);
    return state;
}

void macro_state_clear(MacroState *state) {
    g_clear_pointer(&state->macros, g_hash_table_unref);
}

const MacroEntry *macro_find_definition(const MacroSummary *summary, const char *name) {
    const uint32_t *index = macro_summary_find_definition(summary, name, NULL);
    return index ? &g_array_index(summary->directives, MacroEntry, *index) : NULL;
}

bool macro_is_local(const LoadedFile *file, const char *name) {
    for (guint i = 0; i < (file->inputs ? file->inputs->len : 1); i++) {
        const LoadedFile *input = file->inputs ? file->inputs->pdata[i] : file;
        if (macro_find_definition(&input->dependencies.macros, name)) {
            return true;
        }
    }
    return false;
}

static bool is_defined(void *context, const char *name) {
    const IncludeFrame *frame = context;
    const MacroEntry *entry = g_hash_table_lookup(frame->state->macros, name);
    if (entry) {
        return entry->kind == MACRO_DEFINE;
    }
    return frame->state->external && g_hash_table_lookup(frame->state->external, name) &&
           !macro_find_definition(&frame->file->dependencies.macros, name) &&
           !macro_is_local(frame->root, name);
}

static void apply_definition(MacroState *state, const MacroEntry *entry) {
    if (entry->kind == MACRO_DEFINE) {
        const MacroEntry *predefined = macro_find_definition(state->predefined, entry->name);
        if (predefined && g_hash_table_lookup(state->macros, entry->name) == predefined) {
            return;
        }
    }
    if (*entry->name) {
        g_hash_table_insert(state->macros, (char *)entry->name, (void *)entry);
    } else if (entry->kind == MACRO_UNDEFINE) {
        g_hash_table_remove_all(state->macros);
        insert_predefined(state, MACRO_UNDEFINE);
    }
}

static bool can_include(const IncludeFrame *frame, const LoadedFile *included) {
    int depth = 0;
    for (const IncludeFrame *outer = frame; outer; outer = outer->parent) {
        if (outer->file == included || ++depth > MAX_INCLUDE_DEPTH) {
            return false;
        }
    }
    return included && *frame->step_count < MAX_DIRECTIVE_STEPS;
}

static void apply_directives(IncludeFrame *frame) {
    const GArray *directives = frame->file->dependencies.macros.directives;
    ConditionalState conditionals = {0};
    *frame->step_count += directives->len + 1;
    for (guint i = 0; i < directives->len; i++) {
        const MacroEntry *entry = &g_array_index(directives, MacroEntry, i);
        i += entry->reference_count;
        if (entry->kind == MACRO_CONDITIONAL) {
            conditional_state_apply(&conditionals, entry->conditional,
                                    *entry->name ? entry->name : NULL,
                                    (MacroPredicate){is_defined, frame});
        } else if (conditionals.inactive_depth > 0) {
            continue;
        } else if (entry->kind != MACRO_INCLUDE) {
            apply_definition(frame->state, entry);
        } else if (frame->file->includes) {
            const LoadedFile *included = frame->file->includes[entry->include_index];
            if (can_include(frame, included)) {
                apply_directives(
                    &(IncludeFrame){frame->state, frame->root, included, frame, frame->step_count});
            }
        }
    }
}

void macro_state_apply_file(MacroState *state, const LoadedFile *file) {
    apply_directives(&(IncludeFrame){state, file, file, NULL, &(size_t){0}});
}
