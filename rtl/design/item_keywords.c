#include "rtl/design/item_keywords.h"

#include <stdlib.h>

enum { KEYWORD_SIZE = 24 };

typedef struct {
    char text[KEYWORD_SIZE];
    Keyword keyword;
} KeywordEntry;

// Sorted by text.
static const KeywordEntry keywords[] = {
    {"`default_nettype", {KEYWORD_DIRECTIVE, ITEM_DIRECTIVE, 0}},
    {"`define", {KEYWORD_DIRECTIVE, ITEM_DEFINE, 0}},
    {"`else", {KEYWORD_ELSE_BRANCH, ITEM_DIRECTIVE, 0}},
    {"`elsif", {KEYWORD_ELSE_BRANCH, ITEM_DIRECTIVE, 0}},
    {"`endif", {KEYWORD_ENDIF, ITEM_DIRECTIVE, 0}},
    {"`ifdef", {KEYWORD_IFDEF, ITEM_DIRECTIVE, 0}},
    {"`ifndef", {KEYWORD_IFNDEF, ITEM_DIRECTIVE, 0}},
    {"`include", {KEYWORD_DIRECTIVE, ITEM_DIRECTIVE, 0}},
    {"`pragma", {KEYWORD_DIRECTIVE, ITEM_DIRECTIVE, 0}},
    {"`resetall", {KEYWORD_DIRECTIVE, ITEM_DIRECTIVE, 0}},
    {"`timescale", {KEYWORD_DIRECTIVE, ITEM_DIRECTIVE, 0}},
    {"`undef", {KEYWORD_DIRECTIVE, ITEM_DIRECTIVE, 0}},
    {"always", {KEYWORD_PROCESS, ITEM_ALWAYS, ITEM_IN_PROCESS}},
    {"always_comb", {KEYWORD_PROCESS, ITEM_ALWAYS, ITEM_IN_PROCESS}},
    {"always_ff", {KEYWORD_PROCESS, ITEM_ALWAYS, ITEM_IN_PROCESS}},
    {"always_latch", {KEYWORD_PROCESS, ITEM_ALWAYS, ITEM_IN_PROCESS}},
    {"assert", {KEYWORD_STATEMENT, ITEM_CALL, 0}},
    {"assign", {KEYWORD_MODULE_ITEM, ITEM_ASSIGN, 0}},
    {"assume", {KEYWORD_STATEMENT, ITEM_CALL, 0}},
    {"automatic", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"begin", {KEYWORD_BEGIN, ITEM_OTHER, 0}},
    {"bit", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
    {"case", {KEYWORD_CASE, ITEM_CASE, 0}},
    {"casex", {KEYWORD_CASE, ITEM_CASE, 0}},
    {"casez", {KEYWORD_CASE, ITEM_CASE, 0}},
    {"const", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"cover", {KEYWORD_STATEMENT, ITEM_CALL, 0}},
    {"defparam", {KEYWORD_STATEMENT, ITEM_PARAMETER, 0}},
    {"else", {KEYWORD_HEADER, ITEM_ELSE, 0}},
    {"end", {KEYWORD_END, ITEM_OTHER, 0}},
    {"endcase", {KEYWORD_END, ITEM_OTHER, 0}},
    {"endfunction", {KEYWORD_END_FUNCTION, ITEM_OTHER, 0}},
    {"endgenerate", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"endinterface", {KEYWORD_END_MODULE, ITEM_OTHER, 0}},
    {"endmodule", {KEYWORD_END_MODULE, ITEM_OTHER, 0}},
    {"endpackage", {KEYWORD_END_MODULE, ITEM_OTHER, 0}},
    {"endtask", {KEYWORD_END_FUNCTION, ITEM_OTHER, 0}},
    {"enum", {KEYWORD_LIST, ITEM_ENUM_MEMBER, 0}},
    {"export", {KEYWORD_STATEMENT, ITEM_DIRECTIVE, 0}},
    {"final", {KEYWORD_PROCESS, ITEM_ALWAYS, ITEM_IN_PROCESS | ITEM_IN_VERIFICATION}},
    {"for", {KEYWORD_HEADER, ITEM_LOOP, 0}},
    {"foreach", {KEYWORD_HEADER, ITEM_LOOP, 0}},
    {"forever", {KEYWORD_HEADER, ITEM_LOOP, 0}},
    {"function", {KEYWORD_FUNCTION, ITEM_FUNCTION, ITEM_IN_FUNCTION}},
    {"generate", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"genvar", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
    {"if", {KEYWORD_HEADER, ITEM_IF, 0}},
    {"import", {KEYWORD_STATEMENT, ITEM_DIRECTIVE, 0}},
    {"initial", {KEYWORD_PROCESS, ITEM_ALWAYS, ITEM_IN_PROCESS | ITEM_IN_VERIFICATION}},
    {"inout", {KEYWORD_STATEMENT, ITEM_PORT, 0}},
    {"input", {KEYWORD_STATEMENT, ITEM_INPUT, 0}},
    {"inside", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"int", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
    {"integer", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
    {"interface", {KEYWORD_STATEMENT, ITEM_MODULE, 0}},
    {"localparam", {KEYWORD_STATEMENT, ITEM_PARAMETER, 0}},
    {"logic", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
    {"modport", {KEYWORD_STATEMENT, ITEM_PORT, 0}},
    {"module", {KEYWORD_MODULE_ITEM, ITEM_MODULE, 0}},
    {"negedge", {KEYWORD_EDGE, ITEM_OTHER, 0}},
    {"or", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"output", {KEYWORD_STATEMENT, ITEM_OUTPUT, 0}},
    {"package", {KEYWORD_MODULE_ITEM, ITEM_MODULE, 0}},
    {"packed", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"parameter", {KEYWORD_STATEMENT, ITEM_PARAMETER, 0}},
    {"posedge", {KEYWORD_EDGE, ITEM_OTHER, 0}},
    {"priority", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"reg", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
    {"repeat", {KEYWORD_HEADER, ITEM_LOOP, 0}},
    {"return", {KEYWORD_STATEMENT, ITEM_BLOCKING, 0}},
    {"signed", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"static", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"struct", {KEYWORD_LIST, ITEM_FIELD, 0}},
    {"task", {KEYWORD_FUNCTION, ITEM_FUNCTION, ITEM_IN_FUNCTION}},
    {"typedef", {KEYWORD_STATEMENT, ITEM_TYPEDEF, 0}},
    {"union", {KEYWORD_LIST, ITEM_FIELD, 0}},
    {"unique", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"unique0", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"unsigned", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"var", {KEYWORD_MODIFIER, ITEM_OTHER, 0}},
    {"while", {KEYWORD_HEADER, ITEM_LOOP, 0}},
    {"wire", {KEYWORD_STATEMENT, ITEM_DECLARATION, 0}},
};

static int compare_keyword(const void *token_pointer, const void *entry) {
    const TextToken *token = token_pointer;
    const char *text = ((const KeywordEntry *)entry)->text;
    for (const char *cursor = token->start; cursor < token->end; cursor++, text++) {
        if (*cursor != *text) {
            return *cursor - *text;
        }
    }
    return -*text;
}

Keyword keyword_find(TextToken token) {
    const KeywordEntry *entry =
        token.end - token.start >= 2 && *token.start >= '`'
            ? bsearch(&token, keywords, G_N_ELEMENTS(keywords), sizeof *keywords, compare_keyword)
            : NULL;
    return entry ? entry->keyword : (Keyword){0};
}

// `words` is NULL-terminated.
static bool contains_any_word(TextToken token, const char *const *words) {
    g_autofree char *name = g_ascii_strdown(token.start, token.end - token.start);
    while (*words && !strstr(name, *words)) {
        words++;
    }
    return *words;
}

bool token_names_reset(TextToken token) {
    return token_is_identifier(token) &&
           contains_any_word(token, (const char *[]){"rst", "reset", NULL});
}

bool macro_selects_verification(TextToken macro, bool is_defined) {
    static const char *const verification_words[] = {"formal", "simul", "assert", "rvfi",
                                                     "fpv",    "cover", "verif",  NULL};
    return contains_any_word(macro,
                             is_defined ? verification_words : (const char *[]){"synth", NULL});
}
