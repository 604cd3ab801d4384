// The words that determine an item's kind and nesting.
#pragma once

#include "rtl/design/items.h"
#include "rtl/design/text_scanner.h"

typedef enum : uint8_t {
    KEYWORD_NONE,
    KEYWORD_MODIFIER, // has no effect on the nesting
    KEYWORD_EDGE,
    KEYWORD_STATEMENT,
    KEYWORD_MODULE_ITEM, // starts a statement, and is never inside brackets
    KEYWORD_LIST,        // its braces hold entries of the keyword's kind
    KEYWORD_PROCESS,
    KEYWORD_HEADER, // governs one statement
    KEYWORD_CASE,
    KEYWORD_FUNCTION,
    KEYWORD_BEGIN, // this and the next three may have a label
    KEYWORD_END,
    KEYWORD_END_FUNCTION,
    KEYWORD_END_MODULE,
    KEYWORD_DIRECTIVE, // extends to the end of its line; the rest are directives too
    KEYWORD_IFDEF,
    KEYWORD_IFNDEF,
    KEYWORD_ELSE_BRANCH,
    KEYWORD_ENDIF
} KeywordAction;

typedef struct {
    KeywordAction action;
    ItemKind kind;
    uint8_t flags; // of ItemFlag: those of the scope that it opens
} Keyword;

// Returns a zeroed Keyword for any other token.
Keyword keyword_find(TextToken token);

static inline bool token_is_identifier(TextToken token) {
    return token.start < token.end && (g_ascii_isalpha(*token.start) || *token.start == '_');
}

bool token_names_reset(TextToken token);
// Whether the code under `ifdef `macro` (`ifndef unless `is_defined`) is only for formal
// verification or simulation.
bool macro_selects_verification(TextToken macro, bool is_defined);
