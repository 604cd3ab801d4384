// Tokens that are not `normalized` are matched in the raw text, and the others in the normalized
// text between those. Of overlapping matches the leftmost wins, and then the longest.
#include "features/text/added_tokens.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { MAX_TOKEN_ID = 1000000 };

typedef struct {
    char *content;
    size_t size;
    int id;
    int strips_left, strips_right; // of whitespace
} AddedToken;

struct AddedTokens {
    GArray *buckets[2][256]; // by `normalized` and first byte: AddedToken, longest first; or NULL
    int id_limit;
    bool uses_nfc;
};

static void added_token_clear(void *token) {
    g_free(((AddedToken *)token)->content);
}

static int compare_by_descending_size(const void *left, const void *right) {
    const AddedToken *a = left;
    const AddedToken *b = right;
    return (a->size < b->size) - (a->size > b->size);
}

static char *normalize_text(const AddedTokens *tokens, const char *text) {
    if (!tokens->uses_nfc || g_str_is_ascii(text)) {
        return g_strdup(text);
    }
    char *normalized = (char *)utf8proc_NFC((const uint8_t *)text);
    char *copy = g_strdup(normalized ? normalized : text);
    free(normalized);
    return copy;
}

static Status add_token(AddedTokens *tokens, json_t *entry, const char *origin) {
    AddedToken token = {0};
    const char *content = "";
    int is_normalized = 0;
    int is_single_word = 0;
    if (json_unpack(entry, "{s:i, s:s, s?b, s?b, s?b, s?b}", "id", &token.id, "content", &content,
                    "lstrip", &token.strips_left, "rstrip", &token.strips_right, "normalized",
                    &is_normalized, "single_word", &is_single_word) != 0 ||
        !*content || token.id < 0 || token.id >= MAX_TOKEN_ID) {
        return error_input(
            "%s: each of added_tokens needs a non-empty content and an id in [0, %d)", origin,
            MAX_TOKEN_ID);
    }
    if (is_single_word) {
        return error_input("%s: unsupported option single_word of the added token '%s'", origin,
                           content);
    }
    token.content = is_normalized ? normalize_text(tokens, content) : g_strdup(content);
    token.size = strlen(token.content);
    GArray **bucket = &tokens->buckets[is_normalized][(uint8_t)*token.content];
    if (!*bucket) {
        *bucket = g_array_new(FALSE, FALSE, sizeof(AddedToken));
        g_array_set_clear_func(*bucket, added_token_clear);
    }
    g_array_append_val(*bucket, token);
    tokens->id_limit = MAX(tokens->id_limit, token.id + 1);
    return STATUS_OK;
}

Status added_tokens_new(AddedTokens **out, json_t *entries, bool uses_nfc, const char *origin) {
    g_autoptr(AddedTokens) tokens = g_new0(AddedTokens, 1);
    tokens->uses_nfc = uses_nfc;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        TRY(add_token(tokens, json_array_get(entries, i), origin));
    }
    for (int i = 0; i < 2 * 256; i++) {
        if (tokens->buckets[i / 256][i % 256]) {
            g_array_sort(tokens->buckets[i / 256][i % 256], compare_by_descending_size);
        }
    }
    *out = g_steal_pointer(&tokens);
    return STATUS_OK;
}

void added_tokens_free(AddedTokens *tokens) {
    for (int i = 0; i < 2 * 256; i++) {
        g_clear_pointer(&tokens->buckets[i / 256][i % 256], g_array_unref);
    }
    g_free(tokens);
}

int added_tokens_get_id_limit(const AddedTokens *tokens) {
    return tokens->id_limit;
}

// Advances *position to the next match, or to the end of the text, where it returns NULL.
static const AddedToken *find_next_token(const char **position, GArray *const *buckets) {
    for (const char *text = *position; *text; *position = ++text) {
        const GArray *bucket = buckets[(uint8_t)*text];
        for (guint i = 0; bucket && i < bucket->len; i++) {
            const AddedToken *token = &g_array_index(bucket, AddedToken, i);
            if ((token->size == 1 || token->content[1] == text[1]) &&
                strncmp(text, token->content, token->size) == 0) {
                return token;
            }
        }
    }
    return NULL;
}

static bool is_whitespace(const char *character) {
    gunichar code = g_utf8_get_char(character);
    return g_unichar_isspace(code) || code == '\v' || code == 0x85;
}

static bool split_text(const AddedTokens *tokens, bool is_normalized, const char *text,
                       PieceVisitor visit, void *context) {
    while (*text) {
        const char *match = text;
        const AddedToken *token = find_next_token(&match, tokens->buckets[is_normalized]);
        const char *end = match;
        while (token && token->strips_left && end > text && is_whitespace(g_utf8_prev_char(end))) {
            end = g_utf8_prev_char(end);
        }
        g_autofree char *piece = g_strndup(text, end - text);
        g_autofree char *normalized = is_normalized ? NULL : normalize_text(tokens, piece);
        if (*piece && !(normalized ? split_text(tokens, true, normalized, visit, context)
                                   : visit(context, 0, piece))) {
            return false;
        }
        if (token && !visit(context, token->id, NULL)) {
            return false;
        }
        text = token ? match + token->size : match;
        while (token && token->strips_right && is_whitespace(text)) {
            text = g_utf8_next_char(text);
        }
    }
    return true;
}

void added_tokens_split(const AddedTokens *tokens, const char *text, PieceVisitor visit,
                        void *context) {
    g_autofree char *valid_text = g_utf8_make_valid(text, -1);
    split_text(tokens, false, valid_text, visit, context);
}
