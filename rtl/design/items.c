// A pushdown automaton over tokens. An item ends with the first line that completes a statement, a
// statement's header or a list entry.
#include "rtl/design/items.h"

#include "rtl/design/item_keywords.h"

const char *const item_kind_names[] = {
    "statement", "module",      "input",      "output",      "port",
    "parameter", "declaration", "typedef",    "enum member", "struct field",
    "define",    "directive",   "assign",     "assignment",  "register update",
    "always",    "if",          "else",       "case",        "case item",
    "loop",      "instance",    "connection", "function",    "call",
    "end",       NULL};
static_assert(G_N_ELEMENTS(item_kind_names) == ITEM_KIND_COUNT + 1);

// A scope of one of the first two kinds ends with its only statement.
typedef enum { SCOPE_STATEMENT, SCOPE_IF, SCOPE_BLOCK, SCOPE_CASE, SCOPE_FUNCTION } ScopeKind;

typedef struct {
    ScopeKind kind;
    uint32_t owner; // the item that opened it
    uint32_t depth;
    uint8_t flags;
} Scope;

typedef struct {
    const char *text, *end;
    GArray *items;
    GArray *lines;  // of Item: those of the current item
    GArray *scopes; // of Scope; never empty
    ItemKind statement_kind, entry_kind;
    uint32_t statement_item, bracket_depth;
    uint32_t conditional_depth, verification_depth; // the latter is 0 outside verification code
    bool in_statement, in_header, has_assignment;
    bool in_header_import;     // in `module m import p::*; (`, whose semicolon ends nothing
    const char *directive_end; // tokens before it do not affect the nesting
} Cutter;

static Scope *get_scope(const Cutter *cutter) {
    return &g_array_index(cutter->scopes, Scope, cutter->scopes->len - 1);
}

static Item *get_current_item(const Cutter *cutter) {
    return &g_array_index(cutter->lines, Item, 0);
}

static void push_scope(Cutter *cutter, ScopeKind kind, uint8_t flags) {
    const Scope *outer = get_scope(cutter);
    Scope scope = {kind, cutter->items->len, outer->depth + (kind >= SCOPE_BLOCK),
                   outer->flags | flags};
    g_array_append_val(cutter->scopes, scope);
    cutter->in_statement = false;
}

// Closes the scopes that end with this statement. An `else` continues the innermost `if`.
static void end_statement(Cutter *cutter, TextToken next) {
    cutter->in_statement = cutter->in_header = false;
    for (ScopeKind kind; (kind = get_scope(cutter)->kind) <= SCOPE_IF;) {
        cutter->scopes->len--;
        if (kind == SCOPE_IF && text_token_equals(next, "else")) {
            break;
        }
    }
}

static void close_scope(Cutter *cutter, ScopeKind min_kind, TextToken next) {
    while (cutter->scopes->len > 1 && get_scope(cutter)->kind < min_kind) {
        cutter->scopes->len--;
    }
    cutter->scopes->len -= cutter->scopes->len > 1;
    end_statement(cutter, next);
}

static bool is_in_list(const Cutter *cutter) {
    return cutter->bracket_depth == 1 && cutter->entry_kind != ITEM_OTHER &&
           !cutter->has_assignment;
}

static void set_kind(const Cutter *cutter, ItemKind kind) {
    Item *item = get_current_item(cutter);
    if (item->kind == ITEM_OTHER || (item->kind == ITEM_END && kind == ITEM_ELSE)) {
        item->kind = kind;
    }
}

static void read_directive(Cutter *cutter, Keyword keyword, TextToken token, TextToken next) {
    cutter->directive_end = text_skip_escaped(token.end, cutter->end, '\n');
    set_kind(cutter, keyword.kind);
    if (keyword.action == KEYWORD_IFDEF || keyword.action == KEYWORD_IFNDEF) {
        cutter->directive_end = next.end;
        cutter->conditional_depth++;
        if (!cutter->verification_depth &&
            macro_selects_verification(next, keyword.action == KEYWORD_IFDEF)) {
            cutter->verification_depth = cutter->conditional_depth;
        }
    } else if (keyword.action != KEYWORD_DIRECTIVE) {
        cutter->directive_end = text_token_equals(token, "`elsif") ? next.end : token.end;
        if (cutter->verification_depth == cutter->conditional_depth) {
            cutter->verification_depth = 0;
        }
        cutter->conditional_depth -= keyword.action == KEYWORD_ENDIF && cutter->conditional_depth;
    }
}

static ItemKind classify_statement(const Cutter *cutter, TextToken token, TextToken next) {
    bool in_process = get_scope(cutter)->flags & (ITEM_IN_PROCESS | ITEM_IN_FUNCTION);
    if (get_scope(cutter)->kind == SCOPE_CASE) {
        return ITEM_CASE_ITEM;
    }
    if (*token.start == '$' || (*token.start == '`' && !token_is_identifier(next))) {
        return ITEM_CALL;
    }
    if (next.start == next.end || !token_is_identifier(token)) {
        return ITEM_OTHER;
    }
    if (*next.start == '#' || token_is_identifier(next)) {
        TextToken third = text_read_token(next.end, cutter->end);
        bool is_instance = *next.start == '#' || text_token_equals(third, "(");
        return is_instance && !in_process ? ITEM_INSTANCE : ITEM_DECLARATION;
    }
    return text_token_has_prefix((TextToken){next.start, cutter->end}, "::") ? ITEM_DECLARATION
                                                                             : ITEM_OTHER;
}

static void start_statement(Cutter *cutter, ItemKind kind) {
    cutter->in_statement = true;
    cutter->in_header = cutter->has_assignment = false;
    cutter->statement_kind = kind;
    cutter->statement_item = cutter->items->len;
    cutter->entry_kind = kind == ITEM_INSTANCE                          ? ITEM_CONNECTION
                         : kind == ITEM_MODULE || kind == ITEM_FUNCTION ? ITEM_PORT
                                                                        : ITEM_OTHER;
    set_kind(cutter, kind);
}

static void read_keyword(Cutter *cutter, Keyword keyword, TextToken token, TextToken next) {
    switch (keyword.action) {
    case KEYWORD_PROCESS:
    case KEYWORD_HEADER:
    case KEYWORD_CASE:
        set_kind(cutter, keyword.kind);
        push_scope(cutter,
                   keyword.action == KEYWORD_CASE ? SCOPE_CASE
                   : keyword.kind == ITEM_IF      ? SCOPE_IF
                                                  : SCOPE_STATEMENT,
                   keyword.flags);
        cutter->in_header = text_token_equals(next, "(") || text_token_equals(next, "@");
        cutter->entry_kind = ITEM_OTHER;
        break;
    case KEYWORD_BEGIN:
        push_scope(cutter, SCOPE_BLOCK, 0);
        cutter->in_header = false;
        if (get_current_item(cutter)->start == token.start - cutter->text) { // on its own line
            get_scope(cutter)->owner = get_scope(cutter)[-1].owner;
        }
        break;
    case KEYWORD_FUNCTION:
        push_scope(cutter, SCOPE_FUNCTION, keyword.flags);
        start_statement(cutter, keyword.kind);
        break;
    case KEYWORD_END:
    case KEYWORD_END_FUNCTION:
        set_kind(cutter, ITEM_END);
        close_scope(cutter, keyword.action == KEYWORD_END ? SCOPE_BLOCK : SCOPE_FUNCTION, next);
        break;
    case KEYWORD_END_MODULE:
        set_kind(cutter, ITEM_END);
        cutter->scopes->len = 1;
        end_statement(cutter, next);
        break;
    case KEYWORD_LIST:
        if (!cutter->in_statement) {
            start_statement(cutter, ITEM_TYPEDEF);
        }
        cutter->entry_kind = keyword.kind;
        break;
    case KEYWORD_STATEMENT:
    case KEYWORD_MODULE_ITEM:
        cutter->in_header_import = cutter->in_statement && cutter->statement_kind == ITEM_MODULE &&
                                   text_token_equals(token, "import");
        if (!cutter->in_statement || keyword.kind == ITEM_CALL) {
            start_statement(cutter, keyword.kind);
        }
        break;
    default:
    }
}

static void read_assignment(Cutter *cutter, TextToken token) {
    Item *item = get_current_item(cutter);
    cutter->has_assignment = true;
    if (item->kind == ITEM_DECLARATION) {
        item->kind = ITEM_ASSIGN;
    }
    bool is_nonblocking = token.start > cutter->text && token.start[-1] == '<';
    set_kind(cutter, is_nonblocking ? ITEM_NONBLOCKING : ITEM_BLOCKING);
}

static void read_bracketed_token(Cutter *cutter, Keyword keyword, TextToken token) {
    Scope *scope = get_scope(cutter);
    if (cutter->in_header && keyword.action == KEYWORD_EDGE) {
        scope->flags |= ITEM_IN_CLOCKED_PROCESS;
    } else if (cutter->in_header && scope->kind == SCOPE_IF &&
               scope->flags & ITEM_IN_CLOCKED_PROCESS && token_names_reset(token)) {
        scope->flags |= ITEM_IN_RESET_BRANCH;
    } else if (is_in_list(cutter) && *token.start != ',') {
        bool has_own_kind = keyword.kind == ITEM_INPUT || keyword.kind == ITEM_OUTPUT ||
                            keyword.kind == ITEM_PARAMETER;
        set_kind(cutter, has_own_kind ? keyword.kind : cutter->entry_kind);
    }
}

static void read_punctuation(Cutter *cutter, TextToken token, TextToken next) {
    bool is_scope_operator =
        *token.start == ':' &&
        (text_token_equals(next, ":") || (token.start > cutter->text && token.start[-1] == ':'));
    if (*token.start == ';' && cutter->in_header_import) {
        cutter->in_header_import = false;
    } else if (*token.start == ';') {
        end_statement(cutter, next);
    } else if (*token.start == '=') {
        read_assignment(cutter, token);
    } else if (*token.start == ':' && !is_scope_operator && !cutter->has_assignment &&
               get_scope(cutter)->kind == SCOPE_CASE) {
        push_scope(cutter, SCOPE_STATEMENT, 0);
    }
}

static void read_token(Cutter *cutter, TextToken token, TextToken next) {
    Keyword keyword = keyword_find(token);
    char first = *token.start;
    if (keyword.action >= KEYWORD_DIRECTIVE) {
        read_directive(cutter, keyword, token, next);
        return;
    }
    if (keyword.action == KEYWORD_PROCESS || keyword.action == KEYWORD_MODULE_ITEM ||
        keyword.action == KEYWORD_END_MODULE) { // recovers from unbalanced `ifdef branches
        cutter->bracket_depth = 0;
        cutter->in_statement = false;
    }
    if (first == ')' || first == ']' || first == '}') {
        set_kind(cutter, is_in_list(cutter) && first != ']' ? ITEM_END : ITEM_OTHER);
        cutter->bracket_depth -= cutter->bracket_depth > 0;
        cutter->in_header &= cutter->bracket_depth > 0;
        return;
    }
    if (cutter->bracket_depth > 0) {
        read_bracketed_token(cutter, keyword, token);
    } else if (keyword.action != KEYWORD_NONE) {
        read_keyword(cutter, keyword, token, next);
        bool has_label = keyword.action >= KEYWORD_BEGIN && keyword.action <= KEYWORD_END_MODULE &&
                         text_token_equals(next, ":");
        if (has_label) {
            cutter->directive_end = text_read_token(next.end, cutter->end).end;
        }
    } else if (cutter->in_header) {
        cutter->in_header = first == '@' || first == '(';
    } else {
        if (!cutter->in_statement) {
            start_statement(cutter, classify_statement(cutter, token, next));
        }
        read_punctuation(cutter, token, next);
    }
    cutter->bracket_depth += first == '(' || first == '[' || first == '{';
}

// Whether the line that ends with `last` completes an item.
static bool completes_item(Cutter *cutter, TextToken last, TextToken next) {
    if (next.start < cutter->directive_end) {
        return false;
    }
    // A macro call needs no semicolon.
    if (cutter->in_statement && cutter->bracket_depth == 0 && cutter->statement_kind == ITEM_CALL &&
        !cutter->has_assignment && *last.start == ')' &&
        (token_is_identifier(next) || *next.start == '`')) {
        end_statement(cutter, next);
    }
    if (last.end <= cutter->directive_end || keyword_find(next).action >= KEYWORD_DIRECTIVE) {
        return true;
    }
    if (is_in_list(cutter)) {
        return strchr(",;({", *last.start) || strchr(",)}", *next.start);
    }
    if (cutter->bracket_depth > 0 || cutter->in_header) {
        return false;
    }
    bool declares_list = cutter->statement_kind >= ITEM_INPUT &&
                         cutter->statement_kind <= ITEM_DECLARATION && *last.start == ',';
    return !cutter->in_statement || declares_list;
}

static void flush_item(Cutter *cutter) {
    Item item = *get_current_item(cutter);
    const Item *last = &g_array_index(cutter->lines, Item, cutter->lines->len - 1);
    if (last->last_line - item.first_line < MAX_SITE_LINES) {
        item.last_line = last->last_line;
        item.end = last->end;
        g_array_append_val(cutter->items, item);
    } else {
        uint32_t first_index = cutter->items->len;
        for (guint i = 0; i < cutter->lines->len; i++) {
            Item line = g_array_index(cutter->lines, Item, i);
            line.kind = item.kind;
            line.flags |= ITEM_IS_FRAGMENT;
            line.parent = i ? first_index : item.parent;
            g_array_append_val(cutter->items, line);
        }
    }
    cutter->lines->len = 0;
}

// Adds the line of `token`. `gap` is the end of the previous line with code, or the text's start.
static void start_line(Cutter *cutter, uint32_t *line, const char *gap, TextToken token) {
    const Scope *scope = get_scope(cutter);
    bool in_list = cutter->in_statement && cutter->statement_item < cutter->items->len;
    Item item = {.start = token.start - cutter->text,
                 .parent = in_list ? cutter->statement_item : scope->owner,
                 .flags = scope->flags | (cutter->conditional_depth ? ITEM_IN_CONDITIONAL : 0) |
                          (cutter->verification_depth ? ITEM_IN_VERIFICATION : 0),
                 .depth = MIN(scope->depth + in_list, UINT8_MAX)};
    if (in_list && cutter->bracket_depth == 0) {
        item.kind = cutter->statement_kind;
    }
    bool is_blank = gap == cutter->text;
    for (const char *cursor = gap; cursor < token.start; cursor++) {
        if (*cursor == '\n') {
            ++*line;
            item.flags |= is_blank ? ITEM_STARTS_PARAGRAPH : 0;
            bool is_comment = !is_blank && cursor > gap;
            item.comment_line_count = is_comment ? MIN(item.comment_line_count + 1, UINT8_MAX) : 0;
        }
        is_blank = *cursor == '\n' || (is_blank && g_ascii_isspace(*cursor));
    }
    item.first_line = item.last_line = *line;
    g_array_append_val(cutter->lines, item);
}

GArray *items_cut(const char *text, size_t size) {
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Item));
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(Scope));
    g_array_append_vals(scopes, &(Scope){SCOPE_FUNCTION, .owner = ITEM_NO_PARENT}, 1);
    Cutter cutter = {text,  text + size, g_array_new(FALSE, FALSE, sizeof(Item)),
                     lines, scopes,      .directive_end = text};
    const char *line_end = text;
    uint32_t line = 1;
    for (TextToken token = text_read_token(text, cutter.end); token.start < cutter.end;) {
        start_line(&cutter, &line, line_end, token);
        line_end = memchr(token.start, '\n', cutter.end - token.start);
        line_end = line_end ? line_end : cutter.end;
        g_array_index(lines, Item, lines->len - 1).end = line_end - text;
        TextToken last = token;
        while (token.start < line_end) {
            last = token;
            token = text_read_token(last.end, cutter.end);
            if (last.start >= cutter.directive_end) {
                read_token(&cutter, last, token);
            }
        }
        if (token.start == cutter.end || completes_item(&cutter, last, token)) {
            flush_item(&cutter);
        }
    }
    return cutter.items;
}
