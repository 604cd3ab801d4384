#include "features/sites/request_terms.h"

#include <math.h>

enum { MAX_TOKENS = 16384, MAX_LOG_TOKENS = MAX_TOKENS / 4, MAX_TAG_BYTES = 40 };
static constexpr float LOG_SALIENCE = 0.25f;

// Whether a line looks like the output of a simulator, a compiler or a disassembler.
static bool is_log_line(const char *line) {
    static GRegex *pattern;
    if (g_once_init_enter_pointer(&pattern)) {
        const char *text =
            "^\\W{0,8}(?:UVM_[A-Z]+|(?:INFO|WARNING|ERROR|FATAL|Info|Warning|Error|Fatal)[:\\h]*"
            "[-:\\[(]|%(?:Error|Warning)|x\\w{3,4}: \\*|make(?:\\[\\d+\\])?: |\\d+ ?[npu]s\\b)"
            "|(?:\\b(?:0x)?[[:xdigit:]]{8,16}\\b.{1,80}?){2}";
        g_once_init_leave_pointer(&pattern, g_regex_new(text, G_REGEX_RAW, 0, NULL));
    }
    return g_regex_match_full(pattern, line, (gssize)strnlen(line, 256), 0, 0, NULL, NULL);
}

static bool looks_like_code(Word word, const char *line) {
    bool is_code = word.start > line && word.start[-1] == '`';
    for (size_t i = 1; i < word.length; i++) {
        is_code |= word.start[i] == '_' || g_ascii_isdigit(word.start[i]) ||
                   g_ascii_isupper(word.start[i]);
    }
    return is_code;
}

static float compute_salience(unsigned flags, uint32_t position) {
    return (flags & WORD_IN_SUBJECT ? 1.5f : 1) * (flags & WORD_OUTSIDE_LOG ? 1 : LOG_SALIENCE) *
           (0.5f + 0.5f / (1 + (float)position / 50));
}

// `indices` maps a stem's hash to 1 + its index in terms->words.
static void add_token(RequestTerms *terms, GHashTable *indices, Word word, unsigned flags) {
    StemmedToken token;
    if (!terms_stem_token(&token, word)) {
        return;
    }
    uint32_t index = site_index_find_term(indices, token.stem_hash);
    if (index == SITE_INDEX_NOT_FOUND) {
        if (terms->words->len >= MAX_QUERY_STEMS / (flags & WORD_OUTSIDE_LOG ? 1 : 2)) {
            return;
        }
        QueryWord new_word = {file_stem_from_token(&token), .position = terms->tokens->len};
        index = g_array_append_val(terms->words, new_word)->len - 1;
        g_hash_table_insert(indices, GSIZE_TO_POINTER(token.stem_hash),
                            GUINT_TO_POINTER(index + 1));
    }
    QueryWord *entry = &g_array_index(terms->words, QueryWord, index);
    entry->frequency += entry->frequency == 0 || flags & WORD_OUTSIDE_LOG;
    entry->flags |= flags | (g_ascii_isupper(word.start[1]) ? WORD_IS_UPPERCASE : 0);
    entry->salience = compute_salience(entry->flags, entry->position) *
                      powf((float)MIN(entry->frequency, 8), 0.3f);
    g_array_append_val(terms->tokens, index);
}

static void add_line(RequestTerms *terms, GHashTable *indices, const char *line, unsigned flags) {
    const char *tag_end = flags & WORD_IN_SUBJECT ? strpbrk(line, "]:") : NULL;
    tag_end = tag_end && tag_end - line <= MAX_TAG_BYTES ? tag_end : line;
    uint32_t max_tokens = flags & WORD_OUTSIDE_LOG ? MAX_TOKENS : MAX_LOG_TOKENS;
    Word whole;
    for (const char *cursor = line;
         terms->tokens->len < max_tokens && word_scan_next(&whole, &cursor, WORDS_WHOLE);) {
        bool is_code = looks_like_code(whole, line);
        RequestIdentifier identifier = {terms_hash_identifier(&whole), terms->tokens->len, 0,
                                        is_code, compute_salience(flags, terms->tokens->len)};
        g_autofree char *text = g_strndup(whole.start, whole.length);
        Word word;
        for (const char *rest = text; word_scan_next(&word, &rest, WORDS_SPLIT);) {
            add_token(terms, indices, word,
                      flags | (is_code ? WORD_IN_IDENTIFIER : WORD_IN_PROSE) |
                          (whole.start < tag_end ? WORD_IN_TAG : 0));
        }
        identifier.token_count = terms->tokens->len - identifier.first_token;
        if (identifier.token_count > 0) {
            g_array_append_val(terms->identifiers, identifier);
        }
    }
}

RequestTerms request_terms_extract(const char *request) {
    RequestTerms terms = {g_array_new(FALSE, FALSE, sizeof(QueryWord)),
                          g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          g_array_new(FALSE, FALSE, sizeof(RequestIdentifier))};
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    g_autofree char *text = g_strdup(request + strspn(request, " \t\r\n"));
    for (char *rest = text; rest;) {
        bool is_subject = rest == text;
        const char *line = strsep(&rest, "\n");
        add_line(&terms, indices, line,
                 is_subject          ? WORD_IN_SUBJECT | WORD_OUTSIDE_LOG
                 : is_log_line(line) ? 0
                                     : WORD_OUTSIDE_LOG);
    }
    return terms;
}

void request_terms_clear(RequestTerms *terms) {
    g_array_unref(terms->words);
    g_array_unref(terms->tokens);
    g_array_unref(terms->identifiers);
}
