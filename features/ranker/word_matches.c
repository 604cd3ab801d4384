#include "features/ranker/word_matches.h"

#include "features/text/bm25.h"

#include <math.h>
#include <string.h>

static constexpr int MAX_IDENTIFIER_WORDS = 6;
static_assert(MAX_REQUEST_WORDS <= 64, "sets of request words are uint64_t bitmasks");

// Memoized comparison of one word in the blocks with all the request's words.
typedef struct {
    uint64_t key;  // Word.hash
    uint64_t stem; // 0 for a stop word
    int word;      // index of the request word with this stem, or -1
    float idf;     // computed lazily; 0 until then
    uint64_t abbreviation_mask;
    uint8_t abbreviation_scores[MAX_REQUEST_WORDS];
} Lexeme;

struct WordMatcher {
    const InvertedIndex *index;
    const RequestWords *request;
    GHashTable *lexemes;
    float idfs[MAX_REQUEST_WORDS];
};

static float compute_idf(const InvertedIndex *index, uint32_t document_frequency) {
    return (float)bm25_compute_idf(index->design->block_count, document_frequency);
}

WordMatcher *word_matcher_new(const InvertedIndex *index, const RequestWords *words) {
    WordMatcher *matcher = g_new0(WordMatcher, 1);
    matcher->index = index;
    matcher->request = words;
    matcher->lexemes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (uint32_t i = 0; i < words->count; i++) {
        matcher->idfs[i] = compute_idf(index, words->words[i].block_count);
    }
    return matcher;
}

void word_matcher_free(WordMatcher *matcher) {
    g_hash_table_unref(matcher->lexemes);
    g_free(matcher);
}

static Lexeme *get_lexeme(WordMatcher *matcher, Word word) {
    Lexeme *lexeme = g_hash_table_lookup(matcher->lexemes, &word.hash);
    if (lexeme) {
        return lexeme;
    }
    lexeme = g_new(Lexeme, 1);
    *lexeme = (Lexeme){.key = word.hash, .word = -1};
    g_hash_table_add(matcher->lexemes, lexeme);
    StemmedToken token;
    lexeme->stem = terms_stem_token(&token, word) ? token.stem_hash : 0;
    for (uint32_t i = 0; lexeme->stem && i < matcher->request->count; i++) {
        const StemmedToken *query_token = &matcher->request->words[i].token;
        if (query_token->stem_hash == lexeme->stem) {
            lexeme->word = (int)i;
        } else {
            lexeme->abbreviation_scores[i] =
                quantize_feature(terms_score_abbreviation(query_token, &token));
            lexeme->abbreviation_mask |= (uint64_t)(lexeme->abbreviation_scores[i] > 0) << i;
        }
    }
    return lexeme;
}

// Fills a field's two `rows`: exact matches and abbreviation scores. Adds each request word's
// frequency in `text` to `counts` unless that is NULL. Returns the number of content words in
// `text`.
static int match_field(uint8_t *rows, uint32_t *counts, WordMatcher *matcher, const char *text) {
    uint8_t *abbreviation_row = rows + matcher->request->count;
    int length = 0;
    for (Word word; word_scan_next(&word, &text, WORDS_SPLIT);) {
        const Lexeme *lexeme = get_lexeme(matcher, word);
        length += lexeme->stem != 0;
        if (lexeme->word >= 0) {
            rows[lexeme->word] = FEATURE_SCALE;
        }
        if (lexeme->word >= 0 && counts) {
            counts[lexeme->word]++;
        }
        for (uint64_t rest = lexeme->abbreviation_mask; rest; rest &= rest - 1) {
            int i = __builtin_ctzll(rest);
            abbreviation_row[i] = MAX(abbreviation_row[i], lexeme->abbreviation_scores[i]);
        }
    }
    return length;
}

// Marks in `row` the request words on the line with the highest IDF sum. Returns the number of
// lines that score above 60% of that line.
static int match_lines(uint8_t *row, WordMatcher *matcher, const Block *block) {
    g_autofree char *text = g_strjoin("\n", block->comment, block->text, NULL);
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(float));
    uint64_t best_word_mask = 0;
    float max_weight = 0;
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n");
        uint64_t word_mask = 0;
        float weight = 0;
        for (Word word; word_scan_next(&word, &line, WORDS_SPLIT);) {
            int word_index = get_lexeme(matcher, word)->word;
            if (word_index >= 0 && !(word_mask >> word_index & 1U)) {
                word_mask |= (uint64_t)1 << word_index;
                weight += matcher->idfs[word_index];
            }
        }
        g_array_append_val(weights, weight);
        best_word_mask = weight > max_weight ? word_mask : best_word_mask;
        max_weight = MAX(max_weight, weight);
    }
    for (uint32_t i = 0; i < matcher->request->count; i++) {
        row[i] = best_word_mask >> i & 1U ? FEATURE_SCALE : 0;
    }
    int near_best_count = 0;
    for (guint i = 0; i < weights->len; i++) {
        near_best_count += g_array_index(weights, float, i) > 0.6f * max_weight;
    }
    return near_best_count;
}

// IDF-weighted coverage of one identifier's words by the request.
typedef struct {
    float matched_idf, fraction;
    int matched_word_count;
} Coverage;

static Coverage compute_coverage(WordMatcher *matcher, Word identifier) {
    Lexeme *lexemes[MAX_IDENTIFIER_WORDS];
    int count = 0;
    Coverage coverage = {0};
    Word word;
    for (const char *cursor = identifier.start;
         count < MAX_IDENTIFIER_WORDS && word_scan_next(&word, &cursor, WORDS_SPLIT) &&
         word.start < identifier.start + identifier.length;) {
        lexemes[count] = get_lexeme(matcher, word);
        coverage.matched_word_count += lexemes[count]->word >= 0;
        count += lexemes[count]->stem != 0;
    }
    float total_idf = 0;
    for (int i = 0; coverage.matched_word_count > 0 && i < count; i++) {
        if (lexemes[i]->idf == 0) {
            lexemes[i]->idf =
                compute_idf(matcher->index,
                            inverted_index_count_blocks(NULL, matcher->index, lexemes[i]->stem));
        }
        total_idf += lexemes[i]->idf;
        coverage.matched_idf += lexemes[i]->word >= 0 ? lexemes[i]->idf : 0;
    }
    coverage.fraction = total_idf > 0 ? coverage.matched_idf / total_idf : 0;
    return coverage;
}

typedef struct {
    float max_fraction, max_weight, total_weight, mean_fraction;
} CoverageStats;

// Aggregates over the distinct identifiers of `text`. total_weight includes only those with at
// least `min_matched_words` matched words.
static CoverageStats compute_coverage_stats(WordMatcher *matcher, const char *text,
                                            int min_matched_words) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    CoverageStats stats = {0};
    for (Word identifier; word_scan_next(&identifier, &text, WORDS_WHOLE);) {
        if (g_ascii_isdigit(*identifier.start) ||
            !g_hash_table_add(seen, GSIZE_TO_POINTER(identifier.hash))) {
            continue;
        }
        Coverage coverage = compute_coverage(matcher, identifier);
        float weight = coverage.matched_idf * coverage.fraction;
        stats.max_fraction = MAX(stats.max_fraction, coverage.fraction);
        stats.max_weight = MAX(stats.max_weight, weight);
        stats.total_weight += coverage.matched_word_count >= min_matched_words
                                  ? weight * coverage.fraction * coverage.fraction
                                  : 0;
        stats.mean_fraction += coverage.fraction;
    }
    stats.mean_fraction /= (float)MAX(g_hash_table_size(seen), 1);
    return stats;
}

static void fill_coverage(uint8_t *coverage, WordMatcher *matcher, const BlockFields *fields,
                          int near_best_line_count) {
    CoverageStats all = compute_coverage_stats(matcher, fields->code->str, 2);
    CoverageStats defined = compute_coverage_stats(matcher, fields->defined_names->str, 1);
    float values[COVERAGE_FEATURE_COUNT] = {all.max_fraction,
                                            all.max_weight / 8,
                                            log1pf(all.total_weight) / 2,
                                            all.mean_fraction,
                                            defined.max_fraction,
                                            defined.max_weight / 8,
                                            log1pf(defined.total_weight) / 2,
                                            log1pf((float)near_best_line_count) / 2};
    for (int i = 0; i < COVERAGE_FEATURE_COUNT; i++) {
        coverage[i] = quantize_feature(values[i]);
    }
}

void word_matcher_match_block(uint8_t *matches, uint8_t *coverage, WordMatcher *matcher,
                              uint32_t block, const BlockFields *fields) {
    const InvertedIndex *index = matcher->index;
    const Block *source = &index->design->blocks[block];
    size_t word_count = matcher->request->count;
    uint32_t counts[MAX_REQUEST_WORDS] = {0};
    g_autofree char *file_name = segment_get_file_stem(source);
    int length = match_field(matches + MATCH_CODE * word_count, counts, matcher, fields->code->str);
    match_field(matches + MATCH_DEFINED * word_count, NULL, matcher, fields->defined_names->str);
    match_field(matches + MATCH_COMMENTS * word_count, NULL, matcher, fields->comments->str);
    match_field(matches + MATCH_FILE_NAME * word_count, NULL, matcher, file_name);
    match_field(matches + MATCH_FILE_NAME * word_count, NULL, matcher, source->module);

    float saturation = (float)bm25_compute_saturation(
        length, index->design->block_count, index->total_lengths[FIELD_CODE][TERMS_STEMS]);
    for (size_t i = 0; i < word_count; i++) {
        const RequestWord *word = &matcher->request->words[i];
        float file_block_count = (float)word->block_counts_by_file[index->file_indices[block]];
        matches[MATCH_FREQUENCY * word_count + i] =
            counts[i] ? quantize_feature((float)counts[i] / ((float)counts[i] + saturation)) : 0;
        matches[MATCH_FILE_FRACTION * word_count + i] =
            quantize_feature(sqrtf(file_block_count / (float)MAX(word->block_count, 1)));
    }
    fill_coverage(coverage, matcher, fields,
                  match_lines(matches + MATCH_BEST_LINE * word_count, matcher, source));
}
