// Dispatches to WordPiece or byte-level BPE, depending on the vocabulary's header.
#include "features/text/tokenizer.h"

#include "features/text/bpe.h"
#include "features/text/wordpiece.h"

#include <string.h>

enum { MAX_VOCABULARY_BYTES = 4 << 20 };

// Exactly one member is non-NULL.
struct Tokenizer {
    WordPiece *wordpiece;
    Bpe *bpe;
};

Status tokenizer_new(Tokenizer **out, const char *vocabulary, bool lower_case, const char *origin) {
    size_t size = strlen(vocabulary);
    if (size > MAX_VOCABULARY_BYTES) {
        return error_input("%s: the vocabulary has %zu bytes; the limit is %d MiB", origin, size,
                           MAX_VOCABULARY_BYTES >> 20);
    }
    if (!g_utf8_validate_len(vocabulary, size, NULL)) {
        return error_input("%s: the vocabulary is not valid UTF-8", origin);
    }
    Tokenizer tokenizer = {0};
    TRY(g_str_has_prefix(vocabulary, BPE_HEADER)
            ? bpe_new(&tokenizer.bpe, vocabulary, origin)
            : wordpiece_new(&tokenizer.wordpiece, vocabulary, lower_case, origin));
    *out = g_memdup2(&tokenizer, sizeof tokenizer);
    return STATUS_OK;
}

void tokenizer_free(Tokenizer *tokenizer) {
    if (tokenizer) {
        g_clear_pointer(&tokenizer->wordpiece, wordpiece_free);
        g_clear_pointer(&tokenizer->bpe, bpe_free);
        g_free(tokenizer);
    }
}

int tokenizer_get_vocabulary_size(const Tokenizer *tokenizer) {
    return tokenizer->bpe ? bpe_get_vocabulary_size(tokenizer->bpe)
                          : wordpiece_get_vocabulary_size(tokenizer->wordpiece);
}

int tokenizer_encode(int32_t *ids, int max_ids, const Tokenizer *tokenizer, const char *text) {
    return tokenizer->bpe ? bpe_encode(ids, max_ids, tokenizer->bpe, text)
                          : wordpiece_encode(ids, max_ids, tokenizer->wordpiece, text);
}
