// Normalizes a file's text, and finds the directives that the front end handles without slang.
#include "rtl/preprocess/lexer.h"

#include "base/bom.h"
#include "base/text_encoding.h"
#include "rtl/source/source_format.h"
#include "rtl/source/sources.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_NUMBER_DIGITS = 1 << 16, MAX_INCLUDE_NAME_LENGTH = 1024 };

uint32_t lexed_file_get_line(const LexedFile *lexed, uint32_t offset) {
    uint32_t low = 0;
    uint32_t high = lexed->line_starts->len;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (g_array_index(lexed->line_starts, uint32_t, middle) <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const RawToken *lexed_file_find_token(const LexedFile *lexed, uint32_t offset) {
    const RawToken *token = &g_array_index(lexed->tokens, RawToken, 0);
    for (uint32_t count = lexed->tokens->len - 1; count > 0;) {
        uint32_t half = count / 2;
        bool is_before = token[half].start < offset;
        token += is_before ? half + 1 : 0;
        count = is_before ? count - half - 1 : half;
    }
    return token;
}

uint64_t lexed_file_hash_tokens(const LexedFile *lexed, uint32_t start, uint32_t end) {
    const RawToken *token = lexed_file_find_token(lexed, start);
    uint64_t hash = 0;
    for (; token->kind != TOKEN_EndOfFile && token->start < end; token++) {
        hash = XXH3_64bits_withSeed(lexed->text + token->start, token->end - token->start, hash);
    }
    return hash;
}

// Only the first diagnostic is retained.
static void report_diagnostic(LexedFile *lexed, UnreadCause cause, const char *message,
                              uint32_t offset) {
    if (!lexed->diagnostic.message) {
        lexed->diagnostic =
            (Diagnostic){message, .line = lexed_file_get_line(lexed, offset), .cause = cause};
    }
}

static void normalize_text(LexedFile *lexed, GBytes *content) {
    size_t size = 0;
    const char *bytes = g_bytes_get_data(content, &size);
    g_array_append_val(lexed->line_starts, lexed->size);
    if (size > MAX_SOURCE_BYTES) {
        report_diagnostic(lexed, UNREAD_LIMIT, "the file exceeds the limit of 128 MiB", 0);
        size = 0;
    } else if (source_is_lfs_pointer(bytes, size)) {
        report_diagnostic(lexed, UNREAD_LFS_POINTER,
                          "the file is a Git LFS pointer; run 'git lfs pull'", 0);
        size = 0;
    } else if (text_is_utf16(bytes, size)) {
        report_diagnostic(lexed, UNREAD_FILE, "the file is encoded as UTF-16; save it as UTF-8", 0);
        size = 0;
    } else if (size > 0 && memchr(bytes, 0, size)) {
        report_diagnostic(lexed, UNREAD_FILE, "the file contains NUL bytes", 0);
    }
    lexed->text = g_utf8_make_valid(size ? bytes : "", (gssize)size);
    if (!strchr(lexed->text, '\n')) {
        g_strdelimit(lexed->text, "\r", '\n');
    }
    const char *source = lexed->text + bom_get_length(lexed->text);
    for (; *source; source++) {
        if (source[0] != '\r' || source[1] != '\n') {
            lexed->text[lexed->size++] = *source;
        }
        if (*source == '\n') {
            g_array_append_val(lexed->line_starts, lexed->size);
        }
    }
    lexed->text[lexed->size] = '\0';
}

// Sets *start and *end to the next match at or after *end, or both to the text's size if none.
static bool find_next_match(int *start, int *end, const GRegex *pattern, const LexedFile *lexed) {
    g_autoptr(GMatchInfo) match = NULL;
    bool found = g_regex_match_full(pattern, lexed->text, lexed->size, *end, 0, &match, NULL);
    *start = *end = (int)lexed->size;
    return found && g_match_info_fetch_pos(match, 0, start, end);
}

// Ciphertext cannot be tokenized: it may open an unterminated comment or string. The delimiters are
// matched separately, because a single pattern would exceed the regex engine's limits on an
// envelope of many megabytes.
static void blank_encrypted_text(LexedFile *lexed) {
    static GRegex *opening_pattern;
    static GRegex *closing_pattern;
    if (g_once_init_enter(&opening_pattern)) {
        closing_pattern =
            g_regex_new("`(pragma\\s+protect\\s+end_|end)protected\\d*", G_REGEX_RAW, 0, NULL);
        g_once_init_leave(
            &opening_pattern,
            g_regex_new(
                "^([^/\\n]*;)?[ \\t]*\\K`(pragma\\s+protect\\s+begin_protected|protected)\\d*\\b",
                G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL));
    }
    if (!strstr(lexed->text, "`pragma") && !strstr(lexed->text, "`protected")) {
        return;
    }
    for (int start = 0, last = 0, end = 0; find_next_match(&start, &end, opening_pattern, lexed);) {
        find_next_match(&last, &end, closing_pattern, lexed);
        report_diagnostic(lexed, UNREAD_ENCRYPTED, "encrypted text", start);
        for (char *character = lexed->text + start; character < lexed->text + end; character++) {
            *character = *character == '\n' ? '\n' : ' ';
        }
    }
}

// slang's time to lex a number is quadratic in its length.
static void blank_long_numbers(LexedFile *lexed) {
    for (uint32_t offset = 0; offset < lexed->size; offset += MAX_NUMBER_DIGITS / 2) {
        uint32_t start = offset;
        uint32_t end = offset + strspn(lexed->text + offset, "0123456789_");
        while (start > 0 &&
               (g_ascii_isdigit(lexed->text[start - 1]) || lexed->text[start - 1] == '_')) {
            start--;
        }
        if (end - start > MAX_NUMBER_DIGITS) {
            memset(lexed->text + start + 1, ' ', end - start - 1);
            report_diagnostic(lexed, UNREAD_LIMIT, "a number exceeds the limit of 65,536 digits",
                              offset);
        }
    }
}

static bool token_equals(const LexedFile *lexed, const RawToken *token, const char *text) {
    size_t length = token->end - token->start;
    return strlen(text) == length && memcmp(lexed->text + token->start, text, length) == 0;
}

static const char *copy_name(LexedFile *lexed, uint32_t start, uint32_t end) {
    return g_string_chunk_insert_len(lexed->names, lexed->text + start, end - start);
}

// Returns, for each token, the distance in tokens to its closing parenthesis, or 0 if it has none.
static uint32_t *match_parentheses(const GArray *tokens) {
    uint32_t *closing_distances = g_new0(uint32_t, tokens->len);
    g_autoptr(GArray) open_indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = 0; i < tokens->len; i++) {
        SyntaxKind kind = g_array_index(tokens, RawToken, i).kind;
        if (kind == TOKEN_OpenParenthesis) {
            g_array_append_val(open_indices, i);
        } else if (kind == TOKEN_CloseParenthesis && open_indices->len > 0) {
            uint32_t first = g_array_index(open_indices, uint32_t, open_indices->len - 1);
            closing_distances[first] = i - first;
            g_array_set_size(open_indices, open_indices->len - 1);
        }
    }
    return closing_distances;
}

// Each read_ function receives a directive token and returns the directive's last token.
// `closing_distance` is the match_parentheses result for the token after the directive.

static const RawToken *read_define(LexedFile *lexed, const RawToken *token) {
    guint index = lexed->directives->len;
    DirectiveSpan definition = {DIRECTIVE_DEFINE, token->start, token->start,
                                .name = copy_name(lexed, token[1].start, token[1].end)};
    g_array_append_val(lexed->directives, definition);
    const char *end = lexed->text + token->start;
    bool continued = true;
    while (continued && *end) {
        end = strchrnul(end + 1, '\n');
        const char *last = end - 1;
        while (*last == ' ' || *last == '\t') {
            last--;
        }
        continued = *last == '\\';
    }
    while (token[1].start < end - lexed->text) {
        token++;
        if (token_equals(lexed, token, "`include")) {
            DirectiveSpan span = {.kind = DIRECTIVE_IGNORED, token->start, token->end};
            g_array_append_val(lexed->directives, span);
        }
    }
    g_array_index(lexed->directives, DirectiveSpan, index).index =
        (int32_t)(token - &g_array_index(lexed->tokens, RawToken, 0));
    return token;
}

static void read_undefine(LexedFile *lexed, const RawToken *token) {
    DirectiveSpan span = {.kind = DIRECTIVE_UNDEFINE, token->start, token->start};
    if (token_equals(lexed, token, "`undef")) {
        span.name = copy_name(lexed, token[1].start, token[1].end);
    }
    g_array_append_val(lexed->directives, span);
}

static const RawToken *read_include(LexedFile *lexed, const RawToken *token) {
    const char *open_delimiter = lexed->text + token[1].start;
    const char *close_delimiter = open_delimiter + (*open_delimiter != '\0');
    while (close_delimiter - open_delimiter < MAX_INCLUDE_NAME_LENGTH &&
           !strchr("\">\n", *close_delimiter)) {
        close_delimiter++;
    }
    DirectiveSpan span = {.kind = DIRECTIVE_IGNORED, token->start, token[1].end};
    if ((*open_delimiter == '"' || *open_delimiter == '<') &&
        (*close_delimiter == '"' || *close_delimiter == '>')) {
        span = (DirectiveSpan){
            DIRECTIVE_INCLUDE, token->start, close_delimiter + 1 - lexed->text,
            lexed->includes->len,
            .name = copy_name(lexed, token[1].start + 1, close_delimiter - lexed->text)};
    } else if (token[1].kind == TOKEN_Directive && lexed->text[token[1].end] != '(') {
        span = (DirectiveSpan){DIRECTIVE_INCLUDE, token->start, token[1].end, lexed->includes->len,
                               .name = copy_name(lexed, token[1].start, token[1].end)};
    } else {
        report_diagnostic(lexed, UNREAD_SYNTAX, "the `include file name is not a literal",
                          token->start);
    }
    g_array_append_vals(lexed->includes, &span, span.kind == DIRECTIVE_INCLUDE);
    g_array_append_val(lexed->directives, span);
    while (token[1].start < span.end) {
        token++;
    }
    return token;
}

// Returns the ConditionalKind of `token`, or -1.
static int get_conditional_kind(const LexedFile *lexed, const RawToken *token) {
    static const char *const names[] = {"`ifdef", "`ifndef", "`elsif", "`else", "`endif"};
    for (int kind = 0; token->kind == TOKEN_Directive && kind <= CONDITIONAL_ENDIF; kind++) {
        if (token_equals(lexed, token, names[kind])) {
            return kind;
        }
    }
    return -1;
}

static const RawToken *read_conditional(LexedFile *lexed, const RawToken *token,
                                        uint32_t closing_distance, int32_t *current_branch) {
    const RawToken *last = token;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): `token` is a conditional
    ConditionalKind kind = get_conditional_kind(lexed, token);
    IfdefBranch branch = {.is_negated = kind == CONDITIONAL_IFNDEF, *current_branch, NO_BRANCH};
    if (kind < CONDITIONAL_ELSE && token[1].kind != TOKEN_EndOfFile) {
        last = token + 1 + closing_distance;
        branch.macro = copy_name(lexed, token[1].start, last->end);
    }
    if (kind >= CONDITIONAL_ELSIF && *current_branch != NO_BRANCH) {
        branch.previous = *current_branch;
        branch.parent = g_array_index(lexed->branches, IfdefBranch, *current_branch).parent;
    }
    if (kind == CONDITIONAL_ENDIF) {
        *current_branch = branch.parent;
    } else {
        branch.is_empty = get_conditional_kind(lexed, last + 1) >= CONDITIONAL_ELSIF;
        *current_branch = (int32_t)lexed->branches->len;
        g_array_append_val(lexed->branches, branch);
    }
    DirectiveSpan span = {DIRECTIVE_CONDITIONAL, token->start, last->end,
                          *current_branch,       branch.macro, kind};
    g_array_append_val(lexed->directives, span);
    return last;
}

static bool ends_statement(SyntaxKind kind) {
    return kind == TOKEN_Semicolon || kind == TOKEN_CloseParenthesis || kind == TOKEN_Directive ||
           kind == TOKEN_Identifier || kind >= TOKEN_AcceptOnKeyword;
}

static bool can_follow_value(SyntaxKind kind) {
    bool starts_operand = kind == TOKEN_OpenBrace || kind == TOKEN_OpenParenthesis ||
                          kind == TOKEN_Tilde || kind == TOKEN_Exclamation || kind == TOKEN_Hash ||
                          kind == TOKEN_At || kind == TOKEN_ApostropheOpenBrace;
    return kind == TOKEN_OrKeyword ||
           (kind >= TOKEN_Apostrophe && kind <= TOKEN_TripleAnd && !starts_operand);
}

// After a #, the macro is a delay: q <= #`DELAY d;
static bool is_value_position(SyntaxKind previous_kind, SyntaxKind next_kind) {
    return previous_kind == TOKEN_Hash ||
           (can_follow_value(next_kind) &&
            !(next_kind == TOKEN_Semicolon && ends_statement(previous_kind)));
}

static bool can_follow_statement(SyntaxKind kind) {
    return kind == TOKEN_ElseKeyword || kind == TOKEN_EndKeyword || kind == TOKEN_AssignKeyword ||
           kind == TOKEN_EndModuleKeyword || kind == TOKEN_EndCaseKeyword ||
           kind == TOKEN_EndFunctionKeyword || kind == TOKEN_EndTaskKeyword ||
           kind == TOKEN_DefaultKeyword ||
           (kind >= TOKEN_AlwaysKeyword && kind <= TOKEN_AlwaysLatchKeyword);
}

// slang drops calls to undefined macros. Records those whose removal would cause a syntax error.
static void read_macro_call(LexedFile *lexed, const RawToken *token, uint32_t closing_distance) {
    if (token[1].kind == TOKEN_OpenParenthesis && !closing_distance) {
        report_diagnostic(lexed, UNREAD_SYNTAX, "unterminated macro argument list", token->start);
    }
    SyntaxKind previous_kind = token[-1].kind;
    SyntaxKind next_kind = token[closing_distance ? closing_distance + 2 : 1].kind;
    DirectiveSpan span = {.kind = DIRECTIVE_VALUE_MACRO, token->start, token->end};
    if ((previous_kind == TOKEN_CloseParenthesis || previous_kind == TOKEN_ElseKeyword ||
         previous_kind == TOKEN_Colon) &&
        can_follow_statement(next_kind)) {
        span.kind = DIRECTIVE_STATEMENT_MACRO;
    } else if (!is_value_position(previous_kind, next_kind)) {
        return;
    }
    span.name = copy_name(lexed, token->start + 1, token->end);
    g_array_append_val(lexed->directives, span);
}

// Whether `token` suggests an assignment, a procedure, an instance or a file or macro that holds
// one, as opposed to prose.
static bool is_logic_token(const LexedFile *lexed, const RawToken *token) {
    return token->kind == TOKEN_Equals || token->kind == TOKEN_LessThanEquals ||
           (token->kind >= TOKEN_AlwaysKeyword && token->kind <= TOKEN_AlwaysLatchKeyword &&
            token[1].kind != TOKEN_Identifier) ||
           (token->kind == TOKEN_Identifier && token[1].kind == TOKEN_OpenParenthesis) ||
           token_equals(lexed, token, "`include");
}

static void read_directives(LexedFile *lexed) {
    const RawToken *first = &g_array_index(lexed->tokens, RawToken, 0);
    g_autofree uint32_t *closing_distances = match_parentheses(lexed->tokens);
    int32_t branch = NO_BRANCH;
    const RawToken *outermost = NULL; // the last directive that began a top-level branch
    for (const RawToken *token = first; token->kind != TOKEN_EndOfFile; token++) {
        lexed->has_declarations |= token->kind == TOKEN_Semicolon;
        if (branch != NO_BRANCH && is_logic_token(lexed, token)) {
            g_array_index(lexed->branches, IfdefBranch, branch).has_logic = true;
        }
        if (token->kind != TOKEN_Directive) {
            continue;
        }
        if (token_equals(lexed, token, "`define")) {
            token = read_define(lexed, token);
        } else if (token_equals(lexed, token, "`include")) {
            token = read_include(lexed, token);
            lexed->has_declarations = true;
        } else if (token_equals(lexed, token, "`undef") ||
                   token_equals(lexed, token, "`undefineall")) {
            read_undefine(lexed, token);
        } else if (get_conditional_kind(lexed, token) >= 0) {
            const RawToken *directive = token;
            token = read_conditional(lexed, token, closing_distances[token + 1 - first], &branch);
            if (!token_equals(lexed, directive, "`endif") &&
                g_array_index(lexed->branches, IfdefBranch, branch).parent == NO_BRANCH) {
                outermost = directive;
            }
        } else if (token > first) {
            read_macro_call(lexed, token, closing_distances[token + 1 - first]);
        }
    }
    if (outermost && branch != NO_BRANCH) {
        report_diagnostic(lexed, UNREAD_SYNTAX, "unterminated `ifdef", outermost->start);
    }
    lexed->has_include_guard =
        outermost == first && lexed->tokens->len > 4 && token_equals(lexed, first, "`ifndef") &&
        token_equals(lexed, first + 2, "`define") &&
        token_equals(lexed, first + 3, g_array_index(lexed->branches, IfdefBranch, 0).macro) &&
        token_equals(lexed, first + lexed->tokens->len - 2, "`endif");
}

LexedFile *lexed_file_new_without_tokens(GBytes *content) {
    LexedFile *lexed = g_atomic_rc_box_new0(LexedFile);
    lexed->line_starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    lexed->branches = g_array_new(FALSE, FALSE, sizeof(IfdefBranch));
    lexed->directives = g_array_new(FALSE, FALSE, sizeof(DirectiveSpan));
    lexed->includes = g_array_new(FALSE, FALSE, sizeof(DirectiveSpan));
    lexed->names = g_string_chunk_new(256);
    normalize_text(lexed, content);
    return lexed;
}

LexedFile *lexed_file_new(GBytes *content) {
    LexedFile *lexed = lexed_file_new_without_tokens(content);
    blank_encrypted_text(lexed);
    blank_long_numbers(lexed);
    lexed->tokens = syntax_lex(lexed->text, lexed->size);
    read_directives(lexed);
    lexed->macros = macro_summary_new(lexed);
    return lexed;
}

void lexed_file_clear(void *memory) {
    LexedFile *lexed = memory;
    g_free(lexed->text);
    g_clear_pointer(&lexed->tokens, g_array_unref);
    g_array_unref(lexed->line_starts);
    g_array_unref(lexed->branches);
    g_array_unref(lexed->directives);
    g_array_unref(lexed->includes);
    macro_summary_clear(&lexed->macros);
    g_string_chunk_free(lexed->names);
}

size_t lexed_file_estimate_memory(const LexedFile *lexed) {
    return 1024 + lexed->size * (lexed->macros.is_passive ? 1 : 2) +
           lexed->macros.directives->len * sizeof(MacroEntry) +
           (lexed->tokens->len + lexed->line_starts->len) * 2 * sizeof(RawToken);
}
