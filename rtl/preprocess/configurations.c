// A covering configuration may be one that no simulator would compile: it can combine exclusive
// macros, or activate a branch that holds an error message. If one fails, the file is parsed in its
// default configuration, and then once for each branch that is still not covered.
#include "rtl/preprocess/configurations.h"

#include "rtl/preprocess/ifdef_branches.h"

enum { MAX_SINGLE_BRANCH_PARSES = 32 };

typedef struct {
    const InputFile *inputs;
    uint32_t input_count;
    MacroContext macros;
    GPtrArray *configs;
    bool *covered; // per branch: it is active in a configuration that has no error
} ConfigParser;

static void mark_covered(ConfigParser *parser, const ParsedConfig *config) {
    for (guint i = 0; !config->diagnostic.message && i < parser->inputs->lexed->branches->len;
         i++) {
        parser->covered[i] |= config->active_branches[i];
    }
}

static ParsedConfig *parse_config(ConfigParser *parser, const bool *active_branches) {
    ParsedConfig *config =
        parsed_config_new(parser->inputs, parser->input_count, active_branches, parser->macros);
    g_ptr_array_add(parser->configs, config);
    mark_covered(parser, config);
    return config;
}

// A branch that fails by itself is an error only if it holds logic, and if defining more macros can
// activate it. Returns false if there are too many branches to check.
static bool parse_single_branches(Diagnostic *diagnostic, ConfigParser *parser,
                                  const ParsedConfig *default_config) {
    const LexedFile *lexed = parser->inputs->lexed;
    int parse_count = 0;
    for (int32_t i = 0; i < (int32_t)lexed->branches->len; i++) {
        const IfdefBranch *branch = &g_array_index(lexed->branches, IfdefBranch, i);
        if (parser->covered[i] || branch->is_empty) {
            continue;
        }
        if (parse_count++ == MAX_SINGLE_BRANCH_PARSES) {
            return false;
        }
        bool is_excluded = false;
        g_autofree bool *active =
            ifdef_activate_branch(&is_excluded, lexed, i, default_config->condition_values);
        const ParsedConfig *config = parse_config(parser, active);
        if (config->tree->limit_exceeded) {
            return false;
        }
        if (config->diagnostic.message && !branch->has_logic) {
            g_ptr_array_remove_index(parser->configs, parser->configs->len - 1);
        } else if (!is_excluded && !diagnostic->message) {
            *diagnostic = config->diagnostic;
        }
    }
    return true;
}

// Replaces the failed covering configurations, unless the default configuration fails too.
static void recover_from_errors(Diagnostic *diagnostic, ConfigParser *parser) {
    guint covering_count = parser->configs->len;
    const ParsedConfig *default_config = parse_config(parser, NULL);
    Diagnostic branch_diagnostic = {0};
    if (default_config->diagnostic.message) {
        *diagnostic = default_config->diagnostic;
    } else if (parse_single_branches(&branch_diagnostic, parser, default_config)) {
        *diagnostic = branch_diagnostic;
        for (guint i = covering_count; i-- > 0;) {
            if (((const ParsedConfig *)parser->configs->pdata[i])->diagnostic.message) {
                g_ptr_array_remove_index(parser->configs, i);
            }
        }
    }
}

GPtrArray *configurations_parse(Diagnostic *diagnostic, const InputFile *inputs,
                                uint32_t input_count, MacroContext macros) {
    const LexedFile *lexed = inputs->lexed;
    g_autofree bool *covered = g_new0(bool, lexed->branches->len + 1);
    ConfigParser parser = {inputs, input_count, macros,
                           g_ptr_array_new_with_free_func((GDestroyNotify)parsed_config_free),
                           covered};
    *diagnostic = lexed->diagnostic;
    g_autoptr(GPtrArray) configurations =
        macros.defines || lexed->branches->len == 0 ? NULL : ifdef_select_configurations(lexed);
    for (guint i = 0; i < (configurations ? configurations->len : 1); i++) {
        const ParsedConfig *config =
            parse_config(&parser, configurations ? configurations->pdata[i] : NULL);
        if (config->tree->limit_exceeded) {
            *diagnostic = config->diagnostic;
            return parser.configs;
        }
        *diagnostic = diagnostic->message ? *diagnostic : config->diagnostic;
    }
    if (configurations && diagnostic->message && !lexed->diagnostic.message) {
        recover_from_errors(diagnostic, &parser);
    }
    return parser.configs;
}
