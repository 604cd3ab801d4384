// RoBERTa's byte-level BPE. tokenizer.h wraps and documents these functions. Without options, a
// special token in the input, such as <s>, is encoded as plain text.
#pragma once

#include "base/json.h"

#include <stdint.h>

// Serialized vocabulary: a header line, one token per line in ID order, an empty line, then one
// merge per line. The header may end with options, as JSON: {"bos", "eos", "nfc", "prefix_space",
// "added_tokens"}.
#define BPE_HEADER "#byte-level BPE"

// Joins the keys of `ids`, which maps tokens to IDs, into lines in ID order. The caller frees them.
Status vocabulary_join_tokens(char **lines, json_t *ids, const char *origin);
// Returns the options of a serialized `vocabulary`, or NULL.
json_t *bpe_parse_options(const char *vocabulary);

// Builds a serialized `vocabulary` from a model's vocab.json and merges.txt. The caller frees it.
Status bpe_read_vocabulary(char **vocabulary, const char *ids_path, const char *merges_path);

typedef struct Bpe Bpe;

Status bpe_new(Bpe **out, const char *vocabulary, const char *origin);
void bpe_free(Bpe *bpe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bpe, bpe_free)

int bpe_get_vocabulary_size(const Bpe *bpe);
int bpe_encode(int32_t *ids, int max_ids, const Bpe *bpe, const char *text);
