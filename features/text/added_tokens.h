// The steps of a Hugging Face tokenizer that precede its model: added tokens and NFC normalization.
#pragma once

#include "base/json.h"

typedef struct AddedTokens AddedTokens;

// `tokens` is the "added_tokens" array of a tokenizer.json.
Status added_tokens_new(AddedTokens **out, json_t *tokens, bool uses_nfc, const char *origin);
void added_tokens_free(AddedTokens *tokens);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddedTokens, added_tokens_free)

// Returns 1 + the largest ID.
int added_tokens_get_id_limit(const AddedTokens *tokens);

// Receives either an added token's `id` and NULL, or the non-empty `text` between added tokens.
// Return false to stop.
typedef bool (*PieceVisitor)(void *context, int32_t id, const char *text);

// Invalid UTF-8 becomes U+FFFD.
void added_tokens_split(const AddedTokens *tokens, const char *text, PieceVisitor visit,
                        void *context);
