#include "rtl/preprocess/macro_summary.h"

#include "rtl/preprocess/lexer.h"

#include <string.h>

// Collects distinct references.
typedef struct {
    LexedFile *lexed;
    GArray *entries;
    GHashTable *indices;    // name -> 1 + its index in `entries`; prefixes are not merged
    GHashTable *parameters; // of the enclosing macro; NULL outside a macro body
    GString *name;
} ReferenceList;

// clang-format off
static const char *const compiler_directives[] = {
    "__FILE__", "__LINE__", "begin_keywords", "celldefine", "default_decay_time", "default_nettype",
    "default_trireg_strength", "define", "delay_mode_distributed", "delay_mode_path",
    "delay_mode_unit", "delay_mode_zero", "else", "elsif", "end_keywords", "endcelldefine", "endif",
    "endprotect", "ifdef", "ifndef", "include", "line", "nounconnected_drive", "pragma", "protect",
    "resetall", "timescale", "unconnected_drive", "undef", "undefineall", NULL};
// clang-format on

static void set_name(ReferenceList *list, uint32_t start, uint32_t end) {
    g_string_append_len(g_string_truncate(list->name, 0), list->lexed->text + start, end - start);
}

// Adds list->name, which ends at `token`.
static void add_reference(ReferenceList *list, const RawToken *token, uint8_t flags) {
    if (list->parameters && g_hash_table_contains(list->parameters, list->name->str)) {
        g_string_truncate(list->name, 0);
        flags |= REFERENCE_PREFIX;
    } else if (token[1].kind == TOKEN_MacroPaste) {
        flags |= REFERENCE_PREFIX;
    }
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(list->indices, list->name->str));
    if (index && !(flags & REFERENCE_PREFIX)) {
        g_array_index(list->entries, MacroEntry, index - 1).reference_flags |= flags;
        return;
    }
    char *name = g_string_chunk_insert(list->lexed->names, list->name->str);
    MacroEntry entry = {MACRO_REFERENCE, .reference_flags = flags, .name = name};
    g_array_append_val(list->entries, entry);
    if (!(flags & REFERENCE_PREFIX)) {
        g_hash_table_insert(list->indices, name, GUINT_TO_POINTER(list->entries->len));
    }
}

// Adds the names in the condition that starts at `token`. Returns the token after it.
static const RawToken *add_condition(ReferenceList *list, const RawToken *token,
                                     const RawToken *end) {
    for (int depth = 0; token < end && token->kind != TOKEN_Directive;) {
        depth += (token->kind == TOKEN_OpenParenthesis) - (token->kind == TOKEN_CloseParenthesis);
        if (token->kind == TOKEN_Identifier) {
            set_name(list, token->start, token->end);
            add_reference(list, token, REFERENCE_CONDITION);
        }
        if (token++->kind != TOKEN_MacroPaste && depth <= 0) {
            break;
        }
    }
    return token;
}

static void add_references(ReferenceList *list, const RawToken *token, const RawToken *end) {
    while (token < end) {
        const RawToken *directive = token++;
        if (directive->kind != TOKEN_Directive) {
            continue;
        }
        set_name(list, directive->start + 1, directive->end);
        if (g_strv_contains((const char *[]){"ifdef", "ifndef", "elsif", NULL}, list->name->str)) {
            token = add_condition(list, token, end);
        } else if (!g_strv_contains(compiler_directives, list->name->str)) {
            add_reference(list, directive, REFERENCE_CALL);
        }
    }
}

// `first` is the `define token.
static GHashTable *list_parameters(const LexedFile *lexed, const RawToken *first,
                                   const RawToken *last) {
    GHashTable *parameters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int depth = last > first + 2 && first[2].kind == TOKEN_OpenParenthesis &&
                first[2].start == first[1].end;
    for (const RawToken *token = first + 2; depth > 0 && token++ < last;) {
        depth += (token->kind == TOKEN_OpenParenthesis) - (token->kind == TOKEN_CloseParenthesis);
        if (token->kind == TOKEN_Identifier) {
            g_hash_table_add(parameters,
                             g_strndup(lexed->text + token->start, token->end - token->start));
        }
    }
    return parameters;
}

static void add_definition(MacroSummary *summary, const ReferenceList *file_references,
                           const char *name, const RawToken *first, const RawToken *last) {
    LexedFile *lexed = file_references->lexed;
    uint32_t index = summary->directives->len;
    MacroEntry entry = {MACRO_DEFINE, .name = name,
                        .text = g_string_chunk_insert_len(lexed->names, lexed->text + first->start,
                                                          last->end - first->start),
                        .token_hash = lexed_file_hash_tokens(lexed, first->start, last->end)};
    g_array_append_val(summary->directives, entry);
    g_array_append_val(summary->definitions, index);
    if (strchr(entry.text + 1, '`')) {
        g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
        g_autoptr(GHashTable) parameters = list_parameters(lexed, first, last);
        ReferenceList list = {lexed, summary->directives, indices, parameters,
                              file_references->name};
        add_references(&list, first + 1, last + 1);
        g_array_index(summary->directives, MacroEntry, index).reference_count =
            summary->directives->len - index - 1;
    }
}

static const char *get_entry_name(const GArray *directives, const uint32_t *index) {
    return g_array_index(directives, MacroEntry, *index).name;
}

static int compare_definitions(const void *a, const void *b, void *directives) {
    return strcmp(get_entry_name(directives, a), get_entry_name(directives, b));
}

static void remove_conditionals(GArray *directives) {
    guint count = 0;
    for (guint i = 0; i < directives->len; i++) {
        if (g_array_index(directives, MacroEntry, i).kind != MACRO_CONDITIONAL) {
            g_array_index(directives, MacroEntry, count++) =
                g_array_index(directives, MacroEntry, i);
        }
    }
    g_array_set_size(directives, count);
}

MacroSummary macro_summary_new(LexedFile *lexed) {
    MacroSummary summary = {g_array_new(FALSE, FALSE, sizeof(MacroEntry)),
                            g_array_new(FALSE, FALSE, sizeof(MacroEntry)),
                            g_array_new(FALSE, FALSE, sizeof(uint32_t)), true};
    g_autoptr(GHashTable) indices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) name = g_string_new(NULL);
    ReferenceList references = {lexed, summary.references, indices, NULL, name};
    const RawToken *tokens = &g_array_index(lexed->tokens, RawToken, 0);
    const RawToken *unvisited = tokens;
    int32_t branch = NO_BRANCH;
    for (guint i = 0; i < lexed->directives->len; i++) {
        const DirectiveSpan *span = &g_array_index(lexed->directives, DirectiveSpan, i);
        MacroEntry entry = {.conditional = span->conditional, .name = span->name ? span->name : ""};
        if (span->kind == DIRECTIVE_DEFINE) {
            const RawToken *first = lexed_file_find_token(lexed, span->start);
            add_references(&references, unvisited, first);
            add_definition(&summary, &references, span->name, first, tokens + span->index);
            unvisited = tokens + span->index + 1;
            summary.is_passive = false;
            continue;
        }
        if (span->kind == DIRECTIVE_CONDITIONAL) {
            entry.kind = MACRO_CONDITIONAL;
            branch = span->index;
        } else if (span->kind == DIRECTIVE_INCLUDE) {
            entry = (MacroEntry){MACRO_INCLUDE, .include_index = span->index, .name = ""};
            summary.is_passive &= branch == NO_BRANCH;
        } else if (span->kind == DIRECTIVE_UNDEFINE) {
            entry.kind = MACRO_UNDEFINE;
            summary.is_passive = false;
        } else {
            continue;
        }
        g_array_append_val(summary.directives, entry);
    }
    add_references(&references, unvisited, tokens + lexed->tokens->len - 1);
    g_array_sort_with_data(summary.definitions, compare_definitions, summary.directives);
    if (summary.is_passive) {
        remove_conditionals(summary.directives);
    }
    return summary;
}

MacroSummary macro_summary_concatenate(const MacroSummary *first, const MacroSummary *second) {
    MacroSummary summary = {g_array_copy(first->directives), g_array_ref(first->references),
                            g_array_copy(first->definitions), false};
    g_array_append_vals(summary.directives, second->directives->data, second->directives->len);
    for (guint i = 0; i < second->definitions->len; i++) {
        uint32_t index = first->directives->len + g_array_index(second->definitions, uint32_t, i);
        g_array_append_val(summary.definitions, index);
    }
    g_array_sort_with_data(summary.definitions, compare_definitions, summary.directives);
    return summary;
}

MacroSummary macro_summary_ref(const MacroSummary *summary) {
    return (MacroSummary){g_array_ref(summary->directives), g_array_ref(summary->references),
                          g_array_ref(summary->definitions), summary->is_passive};
}

void macro_summary_clear(MacroSummary *summary) {
    g_clear_pointer(&summary->directives, g_array_unref);
    g_clear_pointer(&summary->references, g_array_unref);
    g_clear_pointer(&summary->definitions, g_array_unref);
}

const uint32_t *macro_summary_find_definition(const MacroSummary *summary, const char *name,
                                              const uint32_t *previous) {
    const uint32_t *indices = (const uint32_t *)summary->definitions->data;
    size_t low = previous ? previous + 1 - indices : 0;
    for (size_t high = previous ? low : summary->definitions->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(get_entry_name(summary->directives, indices + middle), name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    bool is_found = low < summary->definitions->len &&
                    g_str_equal(get_entry_name(summary->directives, indices + low), name);
    return is_found ? indices + low : NULL;
}
