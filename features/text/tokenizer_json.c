#include "features/text/tokenizer_json.h"

#include "base/bom.h"
#include "features/text/bert_pretokenizer.h"
#include "features/text/bpe.h"
#include "features/text/json_options.h"

#include <string.h>

#define BERT_NORMALIZER                                                                            \
    "{\"type\": \"BertNormalizer\", \"clean_text\": true, \"handle_chinese_chars\": true}"
#define BERT_PRE_TOKENIZER "{\"type\": \"BertPreTokenizer\"}"
#define WORDPIECE_MODEL                                                                            \
    "{\"type\": \"WordPiece\", \"unk_token\": \"[UNK]\", \"continuing_subword_prefix\": \"##\", "  \
    "\"max_input_chars_per_word\": 100}"
#define BYTE_LEVEL "{\"type\": \"ByteLevel\", \"use_regex\": true}"
#define BPE_MODEL                                                                                  \
    "{\"type\": \"BPE\", \"dropout\": null, \"continuing_subword_prefix\": \"\", "                 \
    "\"end_of_word_suffix\": \"\", \"byte_fallback\": false, \"ignore_merges\": false}"

static Status check_component(const json_t *tokenizer, const char *name, const char *supported,
                              const char *path) {
    g_autofree char *section = g_strconcat(name, ".", NULL);
    const json_t *component = json_object_get(tokenizer, name);
    return json_is_object(component)
               ? json_options_check(component, supported, path, section)
               : error_input("%s: unsupported %s null; expected %s", path, name, supported);
}

static bool unpack_template_id(int *id, json_t *processor, const char *name) {
    return json_unpack(processor, "{s:{s:{s:[i!]}}}", "special_tokens", name, "ids", id) == 0;
}

static Status read_boundary_ids(int *bos_id, int *eos_id, json_t *processor, const char *path) {
    const char *first = NULL;
    const char *last = NULL;
    if (json_unpack(processor, "{s:[si], s:[si]}", "cls", &first, bos_id, "sep", &last, eos_id) ==
            0 ||
        (json_unpack(processor, "{s:[{s:{s:s}}, {s:{}}, {s:{s:s}}!]}", "single", "SpecialToken",
                     "id", &first, "Sequence", "SpecialToken", "id", &last) == 0 &&
         unpack_template_id(bos_id, processor, first) &&
         unpack_template_id(eos_id, processor, last))) {
        return STATUS_OK;
    }
    return error_input("%s: unsupported post_processor '%s'; expected one that puts one token "
                       "before the text and one after it",
                       path, json_options_get_string(processor, "type"));
}

static Status check_wordpiece(const json_t *tokenizer, bool lower_case, const char *path) {
    TRY(check_component(tokenizer, "model", WORDPIECE_MODEL, path));
    TRY(check_component(tokenizer, "normalizer", BERT_NORMALIZER, path));
    TRY(check_component(tokenizer, "normalizer",
                        lower_case ? "{\"strip_accents\": true}" : "{\"strip_accents\": false}",
                        path));
    TRY(check_component(tokenizer, "pre_tokenizer", BERT_PRE_TOKENIZER, path));
    const json_t *added_tokens = json_object_get(tokenizer, "added_tokens");
    for (size_t i = 0; i < json_array_size(added_tokens); i++) {
        const char *content = json_options_get_string(json_array_get(added_tokens, i), "content");
        if (!g_strv_contains(bert_special_tokens, content)) {
            return error_input(
                "%s: unsupported added token '%s'; WordPiece has only BERT's special tokens", path,
                content);
        }
    }
    return STATUS_OK;
}

static Status append_merges(GString *text, const json_t *merges, const char *path) {
    for (size_t i = 0; i < json_array_size(merges); i++) {
        json_t *merge = json_array_get(merges, i);
        const char *left = json_string_value(merge);
        const char *right = NULL;
        if (!left && json_unpack(merge, "[ss!]", &left, &right) != 0) {
            return error_input("%s: model.merges[%zu] is neither a string nor a pair of strings",
                               path, i);
        }
        g_string_append(g_string_append_c(text, '\n'), left);
        if (right) {
            g_string_append(g_string_append_c(text, ' '), right);
        }
    }
    return STATUS_OK;
}

static Status add_bpe_options(json_t *options, const json_t *tokenizer, bool splits_special_tokens,
                              const char *path) {
    const json_t *normalizer = json_object_get(tokenizer, "normalizer");
    TRY(check_component(tokenizer, "model", BPE_MODEL, path));
    TRY(json_options_check(normalizer, "{\"type\": \"NFC\"}", path, "normalizer."));
    TRY(check_component(tokenizer, "pre_tokenizer", BYTE_LEVEL, path));
    const json_t *all_tokens = json_object_get(tokenizer, "added_tokens");
    json_t *matched_tokens = json_array();
    for (size_t i = 0; i < json_array_size(all_tokens); i++) {
        json_t *token = json_array_get(all_tokens, i);
        if (!splits_special_tokens || !json_is_true(json_object_get(token, "special"))) {
            json_array_append(matched_tokens, token);
        }
    }
    const json_t *prefix_space =
        json_object_get(json_object_get(tokenizer, "pre_tokenizer"), "add_prefix_space");
    json_object_update_new(options, json_pack("{s:b, s:b, s:o}", "nfc", json_is_object(normalizer),
                                              "prefix_space", json_is_true(prefix_space),
                                              "added_tokens", matched_tokens));
    return STATUS_OK;
}

Status tokenizer_json_read(char **vocabulary, bool *lower_case, const char *path,
                           bool splits_special_tokens) {
    g_autoptr(json_t) tokenizer = NULL;
    TRY(json_read_file(&tokenizer, path));
    const json_t *model = json_object_get(tokenizer, "model");
    json_t *ids = json_object_get(model, "vocab");
    const json_t *merges = json_object_get(model, "merges"); // old files have no model.type
    g_autoptr(json_t) options = json_object();
    *lower_case = !merges && json_is_true(json_object_get(json_object_get(tokenizer, "normalizer"),
                                                          "lowercase"));
    TRY(merges ? add_bpe_options(options, tokenizer, splits_special_tokens, path)
               : check_wordpiece(tokenizer, *lower_case, path));
    int bos_id = 0;
    int eos_id = 0;
    g_autofree char *lines = NULL;
    TRY(read_boundary_ids(&bos_id, &eos_id, json_object_get(tokenizer, "post_processor"), path));
    TRY(vocabulary_join_tokens(&lines, ids, path));
    if (!merges) {
        if (bos_id != json_integer_value(json_object_get(ids, "[CLS]")) ||
            eos_id != json_integer_value(json_object_get(ids, "[SEP]"))) {
            return error_input(
                "%s: unsupported post_processor with tokens %d and %d; expected [CLS] and [SEP]",
                path, bos_id, eos_id);
        }
        *vocabulary = g_strconcat(lines, "\n", NULL);
        return STATUS_OK;
    }
    json_object_update_new(options, json_pack("{s:i, s:i}", "bos", bos_id, "eos", eos_id));
    g_autofree char *options_text = json_to_string(options);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, BPE_HEADER " %s\n%s\n", options_text, lines);
    TRY(append_merges(text, merges, path));
    *vocabulary = g_string_free(g_steal_pointer(&text), FALSE);
    return STATUS_OK;
}

// Returns the JSON object `text` with the members of `members`, of which it takes ownership.
static json_t *make_component(const char *text, json_t *members) {
    json_t *component = json_loads(text, 0, NULL);
    json_object_update_new(component, members);
    return component;
}

static json_t *make_special_token(const char *content, json_t *id) {
    return json_pack("{s:O, s:s, s:b, s:b, s:b, s:b, s:b}", "id", id, "content", content,
                     "single_word", false, "lstrip", false, "rstrip", false, "normalized", false,
                     "special", true);
}

static json_t *build_wordpiece(char **lines, bool lower_case) {
    json_t *ids = json_object();
    for (int id = 0; lines[id]; id++) {
        if (*g_strchomp(lines[id])) {
            json_object_set_new(ids, lines[id], json_integer(id));
        }
    }
    json_t *added_tokens = json_array();
    for (const char *const *token = bert_special_tokens; *token; token++) {
        if (json_object_get(ids, *token)) {
            json_array_append_new(added_tokens,
                                  make_special_token(*token, json_object_get(ids, *token)));
        }
    }
    return json_pack("{s:o, s:o, s:o, s:{s:s, s:[sO], s:[sO]}, s:{s:s, s:s, s:b}, s:o}",
                     "added_tokens", added_tokens, "normalizer",
                     make_component(BERT_NORMALIZER, json_pack("{s:n, s:b}", "strip_accents",
                                                               "lowercase", lower_case)),
                     "pre_tokenizer", json_loads(BERT_PRE_TOKENIZER, 0, NULL), "post_processor",
                     "type", "BertProcessing", "sep", "[SEP]", json_object_get(ids, "[SEP]"), "cls",
                     "[CLS]", json_object_get(ids, "[CLS]"), "decoder", "type", "WordPiece",
                     "prefix", "##", "cleanup", true, "model",
                     make_component(WORDPIECE_MODEL, json_pack("{s:o}", "vocab", ids)));
}

// Returns the post-processor's [token, id] for the option `key`; without options, for `fallback`.
static json_t *make_boundary_token(json_t *ids, const json_t *options, const char *key,
                                   const char *fallback) {
    json_t *id = options ? json_object_get(options, key) : json_object_get(ids, fallback);
    const char *name = fallback;
    const char *token = NULL;
    json_t *value = NULL;
    json_object_foreach(ids, token, value) {
        name = json_equal(value, id) ? token : name;
    }
    size_t index = 0;
    json_array_foreach(json_object_get(options, "added_tokens"), index, value) {
        name = json_equal(json_object_get(value, "id"), id)
                   ? json_options_get_string(value, "content")
                   : name;
    }
    return json_pack("[s, O]", name, id);
}

static json_t *build_bpe(char **lines, const json_t *options) {
    json_t *ids = json_object();
    json_t *merges = json_array();
    int index = 0;
    for (; lines[index] && *lines[index]; index++) {
        json_object_set_new(ids, lines[index], json_integer(index));
    }
    for (; lines[index]; index++) {
        const char *space = strchr(g_strchomp(lines[index]), ' ');
        if (space) {
            json_array_append_new(merges, json_pack("[s%, s]", lines[index],
                                                    (size_t)(space - lines[index]), space + 1));
        }
    }
    json_t *byte_level =
        make_component(BYTE_LEVEL, json_pack("{s:b, s:b}", "add_prefix_space",
                                             json_is_true(json_object_get(options, "prefix_space")),
                                             "trim_offsets", true));
    return json_pack(
        "{s:o, s:o?, s:o, s:{s:s, s:o, s:o}, s:O, s:o}", "added_tokens",
        options ? json_deep_copy(json_object_get(options, "added_tokens")) : json_array(),
        "normalizer",
        json_is_true(json_object_get(options, "nfc")) ? json_pack("{s:s}", "type", "NFC") : NULL,
        "pre_tokenizer", byte_level, "post_processor", "type", "BertProcessing", "sep",
        make_boundary_token(ids, options, "eos", "</s>"), "cls",
        make_boundary_token(ids, options, "bos", "<s>"), "decoder", byte_level, "model",
        make_component(BPE_MODEL, json_pack("{s:o, s:o}", "vocab", ids, "merges", merges)));
}

void tokenizer_json_build(json_t **tokenizer, json_t **config, const char *vocabulary,
                          bool lower_case) {
    g_auto(GStrv) lines = g_strsplit_set(vocabulary + bom_get_length(vocabulary), "\n", -1);
    bool is_bpe = g_str_has_prefix(vocabulary, BPE_HEADER);
    g_autoptr(json_t) options = is_bpe ? bpe_parse_options(vocabulary) : NULL;
    *tokenizer = json_pack("{s:s, s:n, s:n}", "version", "1.0", "truncation", "padding");
    json_object_update_new(*tokenizer, is_bpe ? build_bpe(lines + 1, options)
                                              : build_wordpiece(lines, lower_case));

    // Padding is masked, so the end token serves. transformers would match a named token in texts.
    const json_t *end_token =
        json_array_get(json_object_get(json_object_get(*tokenizer, "post_processor"), "sep"), 0);
    const json_t *added_tokens = json_object_get(*tokenizer, "added_tokens");
    const char *pad_token = json_string_value(end_token);
    bool has_special_tokens = false;
    for (size_t i = 0; i < json_array_size(added_tokens); i++) {
        const char *content = json_options_get_string(json_array_get(added_tokens, i), "content");
        pad_token =
            g_str_equal(content, "[PAD]") || g_str_equal(content, "<pad>") ? content : pad_token;
        has_special_tokens |=
            json_is_true(json_object_get(json_array_get(added_tokens, i), "special"));
    }
    *config = json_pack("{s:s, s:s, s:b, s:[ss]}", "tokenizer_class", "PreTrainedTokenizerFast",
                        "pad_token", pad_token, "split_special_tokens", !has_special_tokens,
                        "model_input_names", "input_ids", "attention_mask");
}
