#include "features/ranker/request_words.h"

#include "features/text/bm25.h"

#include <math.h>
#include <string.h>

// A word that is absent from the design may still match an abbreviation. Such words are added only
// while there are fewer than MAX_WORDS_WITH_ABSENT words, so that a long request keeps capacity for
// words that are present.
enum { MAX_WORDS_WITH_ABSENT = 40, MAX_LOOKUPS = 1024 };
enum { MAX_TAG_LENGTH = 16 };

// Returns the end of a leading "[tag]" or "tag:", or `request` if there is no tag.
static const char *find_tag_end(const char *request) {
    size_t length = strcspn(request, *request == '[' ? "]\n" : ":\n");
    bool is_tag = request[length] == ']' || (request[length] == ':' && length <= MAX_TAG_LENGTH);
    return is_tag ? request + length : request;
}

static bool is_identifier_character(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

static bool is_uppercase(Word word) {
    return g_ascii_isupper(word.start[word.length - 1]);
}

static RequestWord *find_word(RequestWords *words, uint64_t stem) {
    for (uint32_t i = 0; i < words->count; i++) {
        if (words->words[i].token.stem_hash == stem) {
            return &words->words[i];
        }
    }
    return NULL;
}

static RequestWord *add_word(RequestWords *words, const InvertedIndex *index,
                             const StemmedToken *token) {
    g_autofree uint32_t *counts_by_file = g_new0(uint32_t, index->file_count);
    RequestWord word = {.token = *token, .first_position = words->token_count};
    word.block_count = inverted_index_count_blocks(counts_by_file, index, token->stem_hash);
    if (word.block_count == 0 && words->count >= MAX_WORDS_WITH_ABSENT) {
        return NULL;
    }
    for (uint32_t file = 0; file < index->file_count; file++) {
        word.file_count += counts_by_file[file] > 0;
    }
    word.block_counts_by_file = g_steal_pointer(&counts_by_file);
    words->words[words->count] = word;
    return &words->words[words->count++];
}

static void append_token(RequestWords *words, Word word, const RequestWord *entry) {
    if (words->token_count < MAX_REQUEST_TOKENS) {
        words->token_words[words->token_count++] = entry ? (uint8_t)(entry - words->words + 1) : 0;
        terms_append_word(words->text, word);
    }
}

RequestWords *request_words_new(const InvertedIndex *index, const char *request) {
    RequestWords *words = g_new0(RequestWords, 1);
    words->text = g_string_new(NULL);
    request += strspn(request, " \t\r\n");
    const char *tag_end = find_tag_end(request);
    const char *subject_end = request + strcspn(request, "\n");
    int lookup_count = 0;
    Word word;
    for (const char *cursor = request; word_scan_next(&word, &cursor, WORDS_SPLIT);) {
        StemmedToken token;
        bool is_content_word = terms_stem_token(&token, word);
        RequestWord *entry = is_content_word ? find_word(words, token.stem_hash) : NULL;
        if (is_content_word && !entry && words->count < MAX_REQUEST_WORDS &&
            lookup_count++ < MAX_LOOKUPS) {
            entry = add_word(words, index, &token);
        }
        if (entry) {
            entry->frequency++;
            entry->in_tag |= word.start < tag_end;
            entry->in_subject |= word.start >= tag_end && word.start < subject_end;
            entry->in_identifier |=
                is_identifier_character(word.start[word.length]) ||
                (word.start > request && is_identifier_character(word.start[-1]));
            entry->is_uppercase |= is_uppercase(word);
        }
        append_token(words, word, entry);
    }
    return words;
}

void request_words_free(RequestWords *words) {
    for (uint32_t i = 0; i < words->count; i++) {
        g_free(words->words[i].block_counts_by_file);
    }
    g_string_free(words->text, TRUE);
    g_free(words);
}

void request_words_compute_features(uint8_t *features, const RequestWords *words,
                                    const InvertedIndex *index) {
    uint32_t block_count = index->design->block_count;
    for (const RequestWord *word = words->words; word < words->words + words->count; word++) {
        const TermToken *surface = &word->token.surface;
        float values[WORD_FEATURE_COUNT] = {
            logf((float)word->frequency),
            word->in_subject,
            word->in_tag,
            word->in_identifier,
            word->is_uppercase,
            log1pf((float)word->first_position) / 3,
            g_ascii_isdigit(surface->text[0]),
            (float)MIN(surface->length, 10) / 5,
            logf((float)words->count) / 3,
            word->block_count ? (float)bm25_compute_idf(block_count, word->block_count) / 4 : 0,
            word->block_count == 0,
            (float)word->file_count / (float)index->file_count,
            log1pf((float)word->block_count) / 3,
        };
        for (int i = 0; i < WORD_FEATURE_COUNT; i++) {
            *features++ = quantize_feature(values[i]);
        }
    }
}
