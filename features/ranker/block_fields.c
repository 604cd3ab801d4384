#include "features/ranker/block_fields.h"

#include <string.h>

BlockFields block_fields_new(void) {
    return (BlockFields){.code = g_string_new(NULL),
                         .comments = g_string_new(NULL),
                         .defined_names = g_string_new(NULL)};
}

void block_fields_clear(BlockFields *fields) {
    g_string_free(fields->code, TRUE);
    g_string_free(fields->comments, TRUE);
    g_string_free(fields->defined_names, TRUE);
}

// Returns the end of the comment that starts at `text`, or NULL if none starts there.
static const char *find_comment_end(const char *text) {
    if (text[0] != '/' || (text[1] != '/' && text[1] != '*')) {
        return NULL;
    }
    const char *end = text[1] == '/' ? strchr(text, '\n') : strstr(text + 2, "*/");
    return end ? end + (text[1] == '*' ? 2 : 0) : text + strlen(text);
}

static void extract_comments(BlockFields *fields, const char *text) {
    while (*text) {
        const char *end = find_comment_end(text);
        if (!end) {
            size_t length = 1 + strcspn(text + 1, "/");
            g_string_append_len(fields->code, text, (gssize)length);
            text += length;
            continue;
        }
        g_string_append_len(g_string_append_c(fields->comments, '\n'), text, end - text);
        for (; text < end; text++) {
            g_string_append_c(fields->code, *text == '\n' ? '\n' : ' ');
        }
    }
}

typedef struct {
    BlockFields *fields;
    BlockKind kind;
    int depth;               // bracket nesting depth
    bool in_rhs;             // between an assignment's = and its terminator
    size_t committed_length; // confirmed prefix of `defined_names`; the rest are candidate
                             // assignment targets
} Parser;

static bool word_equals(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static void discard_uncommitted_names(Parser *parser) {
    g_string_truncate(parser->fields->defined_names, parser->committed_length);
}

static void parse_word(Parser *parser, const char *text, size_t length) {
    BlockFields *fields = parser->fields;
    bool is_case = word_equals(text, length, "case") || word_equals(text, length, "casez");
    fields->has_case |= is_case;
    fields->branch_count += is_case || word_equals(text, length, "if");
    if (word_equals(text, length, "begin") || word_equals(text, length, "else")) {
        discard_uncommitted_names(parser);
    } else if (parser->depth == 0 && !parser->in_rhs) {
        g_string_append_c(g_string_append_len(fields->defined_names, text, (gssize)length), '\n');
    }
}

static void parse_punctuation(Parser *parser, const char *punctuation) {
    bool is_declaration = parser->kind == BLOCK_INSTANCE || parser->kind == BLOCK_TYPEDEF ||
                          parser->kind == BLOCK_FUNCTION;
    // Braces count as brackets only in a declaration: elsewhere they may concatenate several
    // targets.
    parser->depth += strchr(is_declaration ? "([{" : "([", *punctuation) != NULL;
    parser->depth -= parser->depth > 0 && strchr(is_declaration ? ")]}" : ")]", *punctuation);
    parser->fields->branch_count += *punctuation == '?';
    if (parser->depth > 0) {
        return;
    }
    if (*punctuation == '=' && !parser->in_rhs) {
        parser->fields->assignment_count++;
        parser->committed_length = parser->fields->defined_names->len;
        parser->in_rhs = true;
    } else if (*punctuation == ';' && is_declaration && parser->committed_length == 0) {
        parser->committed_length = parser->fields->defined_names->len;
    } else if (*punctuation == ';' ||
               (!is_declaration && !parser->in_rhs && strchr("):", *punctuation))) {
        discard_uncommitted_names(parser);
        parser->in_rhs = false;
    }
}

void block_fields_parse(BlockFields *fields, const Block *block) {
    *fields = (BlockFields){.code = g_string_truncate(fields->code, 0),
                            .comments = g_string_assign(fields->comments, block->comment),
                            .defined_names = g_string_truncate(fields->defined_names, 0)};
    extract_comments(fields, block->text);
    Parser parser = {.fields = fields, .kind = block->kind};
    for (const char *text = fields->code->str; *text;) {
        size_t length = 0;
        while (g_ascii_isalnum(text[length]) || text[length] == '_') {
            length++;
        }
        if (length > 0) {
            parse_word(&parser, text, length);
        } else if (!g_ascii_isspace(*text)) {
            parse_punctuation(&parser, text);
        }
        text += MAX(length, 1);
    }
    discard_uncommitted_names(&parser);
}
