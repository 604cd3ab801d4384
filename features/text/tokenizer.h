// BERT's WordPiece or RoBERTa's byte-level BPE. The IDs equal those of Hugging Face's tokenizers.
#pragma once

#include "base/error.h"

#include <stdint.h>

// Thread-safe: immutable after construction.
typedef struct Tokenizer Tokenizer;

// `vocabulary` is the content of a vocab.txt (one token per line) or the output of
// bpe_read_vocabulary. `lower_case` applies only to the former. `origin` identifies the vocabulary
// in error messages.
Status tokenizer_new(Tokenizer **out, const char *vocabulary, bool lower_case, const char *origin);
void tokenizer_free(Tokenizer *tokenizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tokenizer, tokenizer_free)

int tokenizer_get_vocabulary_size(const Tokenizer *tokenizer);

// Writes to `ids` the start token, the tokens of `text` and the end token, truncated to `max_ids`
// (at least 2). Returns the number of IDs.
int tokenizer_encode(int32_t *ids, int max_ids, const Tokenizer *tokenizer, const char *text);

// Builds a vocabulary for a randomly initialized model: the special tokens, all printable ASCII
// characters and the most frequent words of `texts`, at most `max_size` (at least 256) in total.
// Deterministic. The caller frees the result.
char *tokenizer_learn_vocabulary(const char *const *texts, size_t count, int max_size);
