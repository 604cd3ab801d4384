// Inlines all includes into one buffer, so that slang never accesses the file system.
#include "rtl/preprocess/preprocessor.h"

#include <string.h>

enum { MAX_REPEATED_BYTES = 4 << 20, MAX_TESTED_DEPTH = 16 };

// One inlined copy of an input file.
typedef struct {
    uint32_t input, depth;
    uint32_t parent;     // index of the inclusion that contains the directive
    uint32_t start, end; // byte range of the directive
} Inclusion;

// Source map entry: buffer offset `start` corresponds to `offset` in `inclusion`.
typedef struct {
    uint32_t start, inclusion, offset;
} SourceMapEntry;

typedef struct {
    ParsedConfig *config;
    const InputFile *inputs;
    GHashTable *defined;  // set of the macros that slang has at the end of `text`
    GHashTable *imported; // set of the imported macros, except for include guards that were reset
    GString *text;
    bool *skip_input; // per input: it is being inlined, or its include guard is known to be set
    size_t max_text_size;
    const MacroSummary *generated; // the macros that calls define; may be NULL
} IncludeExpander;

static bool is_defined(void *expander, const char *macro) {
    return g_hash_table_contains(((const IncludeExpander *)expander)->defined, macro);
}

// A NULL `name` is `undefineall.
static void set_defined(IncludeExpander *expander, const char *name, bool is_definition) {
    if (is_definition) {
        g_hash_table_add(expander->defined, g_strdup(name));
    } else if (name) {
        g_hash_table_remove(expander->defined, name);
    } else {
        g_hash_table_remove_all(expander->defined);
    }
}

static void append_undefine(IncludeExpander *expander, const char *name) {
    g_string_append_printf(expander->text, "`undef %s\n", name);
    set_defined(expander, name, false);
}

// The imports precede the first source map entry.
static void append_imports(IncludeExpander *expander, MacroContext macros) {
    for (char *const *define = macros.defines; define && *define; define++) {
        g_hash_table_add(expander->defined, g_strndup(*define, strcspn(*define, "=(")));
    }
    for (guint i = 0; macros.imports && i < macros.imports->len; i++) {
        const MacroEntry *entry = macros.imports->pdata[i];
        if (is_defined(expander, entry->name)) {
            append_undefine(expander, entry->name);
        }
        if (entry->kind == MACRO_DEFINE) { // the text may end in a line continuation
            g_string_append(g_string_append(expander->text, entry->text), "\n\n");
            set_defined(expander, entry->name, true);
            g_hash_table_add(expander->imported, (char *)entry->name);
        }
    }
}

// A simulator reads a guarded header once, but each unit needs its own copy of the declarations.
static void reset_include_guard(IncludeExpander *expander, const LexedFile *header) {
    if (header->has_include_guard && header->has_declarations) {
        const char *guard = g_array_index(header->branches, IfdefBranch, 0).macro;
        if (g_hash_table_remove(expander->imported, guard)) {
            append_undefine(expander, guard);
        }
    }
}

// Inactive text is replaced by the same number of spaces, to preserve offsets.
static void append_source(IncludeExpander *expander, const LexedFile *lexed, uint32_t start,
                          uint32_t end, bool is_active) {
    g_string_append_len(expander->text, lexed->text + start, end - start);
    if (!is_active) {
        memset(expander->text->str + expander->text->len - (end - start), ' ', end - start);
    }
}

// Rewrites an undefined macro call as an identifier, or as an empty statement followed by a shorter
// undefined macro call.
static void append_macro(IncludeExpander *expander, uint32_t input, const DirectiveSpan *span,
                         bool is_active) {
    const LexedFile *lexed = expander->inputs[input].lexed;
    size_t start = expander->text->len;
    append_source(expander, lexed, span->start, span->end, true);
    if (is_defined(expander, span->name) ||
        (expander->generated &&
         macro_summary_find_definition(expander->generated, span->name, NULL))) {
        return;
    }
    if (span->kind == DIRECTIVE_VALUE_MACRO) {
        expander->text->str[start] = '_';
        UndefinedMacro macro = {input, lexed_file_get_line(lexed, span->start), .is_value = true};
        g_strlcpy(macro.name, span->name, sizeof macro.name);
        g_array_append_vals(expander->config->value_macros, &macro, is_active);
    } else if (strlen(span->name) > 1) {
        g_string_overwrite(expander->text, start, ";`_");
    }
}

static void add_source_map_entry(IncludeExpander *expander, uint32_t inclusion, uint32_t offset) {
    SourceMapEntry entry = {expander->text->len, inclusion, offset};
    g_array_append_val(expander->config->source_map, entry);
}

static bool check_include_limits(IncludeExpander *expander, const Inclusion *inclusion) {
    if (inclusion->depth <= MAX_INCLUDE_DEPTH && expander->text->len <= expander->max_text_size) {
        return true;
    }
    expander->config->diagnostic =
        (Diagnostic){"includes exceed the limit of 64 levels or 4 MiB of repeated text", .line = 1,
                     .cause = UNREAD_LIMIT};
    return false;
}

// The traversal of one inclusion.
typedef struct {
    uint32_t inclusion_index;
    const bool *active_branches; // NULL if slang evaluates the conditionals
    bool is_unconditional;       // no conditional that slang evaluates encloses the inclusion
    ConditionalState conditionals;
    int32_t branch;
} InclusionCursor;

static void expand_inclusion(IncludeExpander *expander, Inclusion inclusion,
                             InclusionCursor cursor);

// slang's lookahead after a parenthesized condition executes the directives that follow, even in an
// inactive branch. The condition, which ends the text, is replaced by a name with the same value.
static void replace_expression(IncludeExpander *expander, const InclusionCursor *cursor,
                               const DirectiveSpan *span, bool value) {
    g_string_truncate(expander->text, expander->text->len - strlen(span->name));
    g_string_append(expander->text, value ? " __slang__ " : " __rtlens_undefined__ ");
    add_source_map_entry(expander, cursor->inclusion_index, span->end);
}

static void enter_branch(IncludeExpander *expander, InclusionCursor *cursor,
                         const DirectiveSpan *span) {
    MacroPredicate predicate = {is_defined, expander};
    cursor->branch = span->index;
    if (cursor->active_branches) {
        cursor->conditionals.inactive_depth =
            span->index != NO_BRANCH && !cursor->active_branches[span->index];
    } else {
        conditional_state_apply(&cursor->conditionals, span->conditional, span->name, predicate);
        if (span->name && *span->name == '(') {
            replace_expression(expander, cursor, span, condition_evaluate(span->name, predicate));
        }
    }
    if (cursor->inclusion_index == 0 && span->conditional != CONDITIONAL_ENDIF) {
        ParsedConfig *config = expander->config;
        config->active_branches[span->index] = cursor->conditionals.inactive_depth == 0;
        config->condition_values[span->index] =
            span->name && condition_evaluate(span->name, predicate);
    }
}

static void expand_include(IncludeExpander *expander, const InclusionCursor *cursor,
                           const DirectiveSpan *span) {
    Inclusion outer =
        g_array_index(expander->config->inclusions, Inclusion, cursor->inclusion_index);
    const InputFile *input = &expander->inputs[outer.input];
    int32_t target = input->include_targets[span->index];
    bool is_active = cursor->conditionals.inactive_depth == 0;
    if (target == INCLUDE_MISSING) {
        g_array_append_vals(expander->config->missing_includes,
                            &(IncludeSite){outer.input, span->index}, is_active);
        return;
    }
    Inclusion inner = {target, outer.depth + 1, cursor->inclusion_index, span->start, span->end};
    if (expander->skip_input[target] || !check_include_limits(expander, &inner)) {
        return;
    }
    if (is_active) {
        reset_include_guard(expander, expander->inputs[target].lexed);
    }
    bool is_unconditional = cursor->active_branches || cursor->branch == NO_BRANCH ||
                            (cursor->branch == 0 && input->lexed->has_include_guard);
    expand_inclusion(expander, inner,
                     (InclusionCursor){.is_unconditional = is_active && is_unconditional &&
                                                           cursor->is_unconditional,
                                       .conditionals = {!is_active, true}});
    add_source_map_entry(expander, cursor->inclusion_index, span->end);
}

// Whether `branch` exists only where `name` is defined, as in "`ifdef WIDTH ... `WIDTH".
static bool is_tested_macro(const LexedFile *lexed, int32_t branch, const char *name) {
    for (int depth = 0; branch != NO_BRANCH && depth < MAX_TESTED_DEPTH; depth++) {
        const IfdefBranch *current = &g_array_index(lexed->branches, IfdefBranch, branch);
        const IfdefBranch *tested =
            !current->macro && current->previous != NO_BRANCH
                ? &g_array_index(lexed->branches, IfdefBranch, current->previous)
                : current;
        if (tested->is_negated == (tested != current) && g_strcmp0(tested->macro, name) == 0) {
            return true;
        }
        branch = current->parent;
    }
    return false;
}

static void expand_inclusion(IncludeExpander *expander, Inclusion inclusion,
                             InclusionCursor cursor) {
    const LexedFile *lexed = expander->inputs[inclusion.input].lexed;
    cursor.inclusion_index = expander->config->inclusions->len;
    cursor.branch = NO_BRANCH;
    g_array_append_val(expander->config->inclusions, inclusion);
    expander->skip_input[inclusion.input] = true;
    add_source_map_entry(expander, cursor.inclusion_index, 0);

    uint32_t copied_end = 0;
    bool is_copied = true; // where slang evaluates the conditionals, inactive text is copied too
    for (guint i = 0; i < lexed->directives->len; i++) {
        const DirectiveSpan *span = &g_array_index(lexed->directives, DirectiveSpan, i);
        append_source(expander, lexed, copied_end, span->start, is_copied);
        copied_end = span->end;
        if (is_copied &&
            (span->kind == DIRECTIVE_VALUE_MACRO || span->kind == DIRECTIVE_STATEMENT_MACRO)) {
            append_macro(expander, inclusion.input, span,
                         cursor.conditionals.inactive_depth == 0 &&
                             !is_tested_macro(lexed, cursor.branch, span->name));
            continue;
        }
        append_source(expander, lexed, span->start, span->end,
                      span->kind == DIRECTIVE_CONDITIONAL && !cursor.active_branches);
        if (span->kind == DIRECTIVE_CONDITIONAL) {
            enter_branch(expander, &cursor, span);
            is_copied = !cursor.active_branches || cursor.conditionals.inactive_depth == 0;
        } else if (is_copied && span->kind == DIRECTIVE_INCLUDE) {
            expand_include(expander, &cursor, span);
        } else if (cursor.conditionals.inactive_depth == 0 &&
                   (span->kind == DIRECTIVE_DEFINE || span->kind == DIRECTIVE_UNDEFINE)) {
            set_defined(expander, span->name, span->kind == DIRECTIVE_DEFINE);
        }
    }
    append_source(expander, lexed, copied_end, lexed->size, is_copied);
    g_string_append_c(expander->text, '\n');
    expander->skip_input[inclusion.input] = cursor.is_unconditional && lexed->has_include_guard;
}

// Returns the inclusion that contains buffer offset *offset, and converts *offset to an offset in
// that input file.
static const Inclusion *map_to_source(const ParsedConfig *config, uint32_t *offset) {
    const SourceMapEntry *entry = &g_array_index(config->source_map, SourceMapEntry, 0);
    *offset = MAX(*offset, entry->start);
    for (uint32_t count = config->source_map->len; count > 1; count -= count / 2) {
        entry += entry[count / 2].start <= *offset ? count / 2 : 0;
    }
    *offset += entry->offset - entry->start;
    return &g_array_index(config->inclusions, Inclusion, entry->inclusion);
}

SourceRange parsed_config_get_range(const ParsedConfig *config, const Syntax *node) {
    const Inclusion *inclusions = &g_array_index(config->inclusions, Inclusion, 0);
    uint32_t start = node->start;
    uint32_t last = MAX(node->end, node->start + 1) - 1;
    const Inclusion *left = map_to_source(config, &start);
    const Inclusion *right = map_to_source(config, &last);
    while (left != right) {
        if (left->depth >= right->depth) {
            start = left->start;
            left = &inclusions[left->parent];
        } else {
            last = right->end - 1;
            right = &inclusions[right->parent];
        }
    }
    return (SourceRange){left->input, start, last + 1};
}

SourcePosition parsed_config_get_position(const ParsedConfig *config, uint32_t offset) {
    uint32_t input = map_to_source(config, &offset)->input;
    return (SourcePosition){input, lexed_file_get_line(config->inputs[input].lexed, offset)};
}

// `listed` is the set of the inputs and names in `macros`.
static void add_undefined_macro(GArray *macros, GHashTable *listed, const UndefinedMacro *macro) {
    static const char *const predefined_names[] = {
        "accelerate",        "noaccelerate",      "suppress_faults",
        "nosuppress_faults", "enable_portfaults", "disable_portfaults",
        "__FILE__",          "__LINE__",          NULL};
    if (!g_strv_contains(predefined_names, macro->name) &&
        g_hash_table_add(listed, g_strdup_printf("%u %s", macro->input, macro->name))) {
        g_array_append_vals(macros, macro, 1);
    }
}

void parsed_config_list_undefined_macros(GArray *macros, const ParsedConfig *config,
                                         const InputFile *inputs) {
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < config->tree->dropped_call_count; i++) {
        DroppedCall call = config->tree->dropped_calls[i];
        UndefinedMacro macro = {.input = map_to_source(config, &call.offset)->input};
        const LexedFile *lexed = inputs[macro.input].lexed;
        macro.line = lexed_file_get_line(lexed, call.offset);
        g_strlcpy(macro.name, call.name + 1, sizeof macro.name);
        if (call.offset > 0 && call.offset < lexed->size && lexed->text[call.offset - 1] == '`') {
            // append_macro shifted and renamed this call.
            uint32_t length = lexed_file_find_token(lexed, call.offset - 1)->end - call.offset;
            g_snprintf(macro.name, sizeof macro.name, "%.*s", (int)length,
                       lexed->text + call.offset);
        }
        add_undefined_macro(macros, listed, &macro);
    }
    for (guint i = 0; i < config->value_macros->len; i++) {
        add_undefined_macro(macros, listed,
                            &g_array_index(config->value_macros, UndefinedMacro, i));
    }
}

// Legacy Verilog may use SystemVerilog keywords as identifiers, regardless of file extension.
static SyntaxTree *parse_either_language(const GString *text, char *const *defines) {
    SyntaxTree *systemverilog_tree = syntax_parse(text->str, text->len, defines, false);
    if (systemverilog_tree->error_count == 0 || systemverilog_tree->limit_exceeded) {
        return systemverilog_tree;
    }
    SyntaxTree *verilog_tree = syntax_parse(text->str, text->len, defines, true);
    bool is_verilog = !verilog_tree->limit_exceeded &&
                      verilog_tree->error_count * 2 < systemverilog_tree->error_count;
    syntax_tree_free(is_verilog ? systemverilog_tree : verilog_tree);
    return is_verilog ? verilog_tree : systemverilog_tree;
}

static ParsedConfig *parse_config(const InputFile *inputs, uint32_t input_count,
                                  const bool *active_branches, MacroContext macros,
                                  const MacroSummary *generated) {
    ParsedConfig *config = g_new0(ParsedConfig, 1);
    config->inputs = inputs;
    config->value_macros = g_array_new(FALSE, FALSE, sizeof(UndefinedMacro));
    config->missing_includes = g_array_new(FALSE, FALSE, sizeof(IncludeSite));
    config->active_branches = g_new0(bool, inputs[0].lexed->branches->len + 1);
    config->condition_values = g_new0(bool, inputs[0].lexed->branches->len + 1);
    config->inclusions = g_array_new(FALSE, FALSE, sizeof(Inclusion));
    config->source_map = g_array_new(FALSE, FALSE, sizeof(SourceMapEntry));
    g_autoptr(GString) text = g_string_sized_new(inputs[0].lexed->size + 1);
    g_autofree bool *skip_input = g_new0(bool, input_count);
    g_autoptr(GHashTable) defined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) imported = g_hash_table_new(g_str_hash, g_str_equal);
    IncludeExpander expander = {
        config, inputs, defined, imported, text, skip_input, MAX_REPEATED_BYTES, generated};
    append_imports(&expander, macros);
    expander.max_text_size += text->len;
    for (uint32_t i = 0; i < input_count; i++) {
        expander.max_text_size += inputs[i].lexed->size;
    }
    expand_inclusion(
        &expander, (Inclusion){0},
        (InclusionCursor){.active_branches = active_branches, .is_unconditional = true});

    config->tree = parse_either_language(text, macros.defines);
    if (config->tree->error_count > 0 && !config->diagnostic.message) {
        SourcePosition position = parsed_config_get_position(config, config->tree->error_offset);
        config->diagnostic =
            (Diagnostic){config->tree->error_message, position.line, position.input,
                         config->tree->limit_exceeded ? UNREAD_LIMIT : UNREAD_SYNTAX};
    }
    return config;
}

// Only a parse reveals the macros that calls define, whose uses must not be rewritten.
ParsedConfig *parsed_config_new(const InputFile *inputs, uint32_t input_count,
                                const bool *active_branches, MacroContext macros) {
    ParsedConfig *config = parse_config(inputs, input_count, active_branches, macros, NULL);
    const char *directives = config->tree->generated_directives;
    if (!directives) {
        return config;
    }
    g_autoptr(GBytes) content = g_bytes_new(directives, strlen(directives));
    LexedFile *generated = lexed_file_new(content);
    parsed_config_free(config);
    config = parse_config(inputs, input_count, active_branches, macros, &generated->macros);
    g_atomic_rc_box_release_full(generated, lexed_file_clear);
    return config;
}

void parsed_config_free(ParsedConfig *config) {
    g_array_unref(config->value_macros);
    syntax_tree_free(config->tree);
    g_array_unref(config->inclusions);
    g_array_unref(config->source_map);
    g_array_unref(config->missing_includes);
    g_free(config->active_branches);
    g_free(config->condition_values);
    g_free(config);
}
