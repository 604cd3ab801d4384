// Converts between Hugging Face's tokenizer.json and the vocabulary that tokenizer_new takes.
#pragma once

#include "base/json.h"

// Any component or option that tokenizer.h does not implement is an error that names it. With
// `splits_special_tokens`, special tokens in a text are plain text. The caller frees *vocabulary.
Status tokenizer_json_read(char **vocabulary, bool *lower_case, const char *path,
                           bool splits_special_tokens);

// Sets the contents of tokenizer.json and tokenizer_config.json. tokenizer_new must accept
// `vocabulary`.
void tokenizer_json_build(json_t **tokenizer, json_t **config, const char *vocabulary,
                          bool lower_case);
