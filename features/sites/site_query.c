#include "features/sites/site_query.h"

#include "features/sites/request_terms.h"

#include <math.h>

enum { MAX_ACRONYM_LENGTH = 4, MIN_COMPOUND_PART = 3, MAX_COMPOUND_IDENTIFIERS = 16 };
static constexpr float MIN_ABBREVIATION_SCORE = 0.6f;
static constexpr float UNKNOWN_WORD_IDF = 3; // of a word that can only match fuzzily

static const FileStem *get_stem(const SiteIndex *index, uint32_t id) {
    const DesignTerm *term = site_index_get_term(index->stems, id);
    return &index->files[term->file].content.stems[term->local_index];
}

// Whether `part` begins or ends `compound`, as "status" ends `mstatus`.
static bool is_compound_of(const FileStem *compound, const FileStem *part) {
    if (part->stem_length < MIN_COMPOUND_PART || compound->length <= part->length) {
        return false;
    }
    return (part->stem_length > MIN_COMPOUND_PART &&
            memcmp(compound->text, part->text, part->stem_length) == 0) ||
           memcmp(compound->text + compound->length - part->length, part->text, part->length) == 0;
}

static bool matches_fuzzily(const FileStem *word, const FileStem *stem) {
    return word->hash != stem->hash &&
           (is_compound_of(stem, word) || is_compound_of(word, stem) ||
            file_stem_score_abbreviation(word, stem) >= MIN_ABBREVIATION_SCORE);
}

static int compare_weights_descending(const void *a, const void *b) {
    float first = (*(const QueryWord *const *)a)->weight;
    float second = (*(const QueryWord *const *)b)->weight;
    return (first < second) - (first > second);
}

// Selects the query's words, and fills `bits` [terms->words->len] with each one's mask or 0.
static void select_words(SiteQuery *query, WordMask *bits, const SiteIndex *index,
                         const RequestTerms *terms) {
    QueryWord *words = (QueryWord *)terms->words->data;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (QueryWord *word = words; word < words + terms->words->len; word++) {
        word->id = site_index_find_term(index->stem_ids, word->stem.hash);
        word->weight = word->salience * (word->id == SITE_INDEX_NOT_FOUND
                                             ? UNKNOWN_WORD_IDF
                                             : site_index_get_term(index->stems, word->id)->idf);
        g_ptr_array_add(sorted, word);
    }
    g_ptr_array_sort(sorted, compare_weights_descending);
    query->word_count = MIN(sorted->len, MAX_QUERY_WORDS);
    for (uint32_t i = 0; i < query->word_count; i++) {
        const QueryWord *word = sorted->pdata[i];
        WordMask bit = bits[word - words] = (WordMask)1 << i;
        query->words[i] = *word;
        query->subject |= word->flags & WORD_IN_SUBJECT ? bit : 0;
        query->tag |= word->flags & WORD_IN_TAG ? bit : 0;
        if (word->id != SITE_INDEX_NOT_FOUND) {
            query->exact[word->id] = bit;
        }
    }
}

// Links adjacent words, and matches their initials against the design's stems.
static void match_sequences(SiteQuery *query, const SiteIndex *index, const RequestTerms *terms,
                            const WordMask *bits) {
    const uint32_t *tokens = (const uint32_t *)terms->tokens->data;
    for (uint32_t first = 0; first < terms->tokens->len; first++) {
        char initials[MAX_ACRONYM_LENGTH] = {0};
        WordMask mask = 0;
        for (uint32_t i = 0; i < MIN(MAX_ACRONYM_LENGTH, terms->tokens->len - first); i++) {
            initials[i] = g_array_index(terms->words, QueryWord, tokens[first + i]).stem.text[0];
            mask |= bits[tokens[first + i]];
            if (i == 1) {
                FOR_EACH_WORD(word, mask) {
                    query->words[word].neighbors |= mask & ~((WordMask)1 << word);
                }
            } else if (i > 1) {
                uint64_t hash = terms_hash_stem((Word){.start = initials, .length = i + 1});
                uint32_t id = site_index_find_term(index->stem_ids, hash);
                if (id != SITE_INDEX_NOT_FOUND) {
                    query->fuzzy[id] |= mask;
                }
            }
        }
    }
}

static void match_stems(SiteQuery *query, const SiteIndex *index) {
    WordMask by_first_letter[UINT8_MAX + 1] = {0};
    WordMask by_last_letter[UINT8_MAX + 1] = {0};
    for (uint32_t i = 0; i < query->word_count; i++) {
        const FileStem *word = &query->words[i].stem;
        by_first_letter[(uint8_t)word->text[0]] |= (WordMask)1 << i;
        by_last_letter[(uint8_t)word->text[word->length - 1]] |= (WordMask)1 << i;
    }
    for (guint id = 0; id < index->stems->len; id++) {
        const FileStem *stem = get_stem(index, id);
        FOR_EACH_WORD(word, by_first_letter[(uint8_t)stem->text[0]] |
                                by_last_letter[(uint8_t)stem->text[stem->length - 1]]) {
            query->fuzzy[id] |= (WordMask)matches_fuzzily(&query->words[word].stem, stem) << word;
        }
    }
    for (const IndexedSource *file = index->files; file < index->files + index->file_count;
         file++) {
        for (uint32_t i = 0; i < file->content.sizes.abbreviation_count; i++) {
            Abbreviation pair = file->content.abbreviations[i];
            query->fuzzy[file->stem_ids[pair.abbreviation]] |=
                query->exact[file->stem_ids[pair.word]];
        }
    }
}

// An identifier of several words in the request.
typedef struct {
    WordMask words;
    uint32_t name; // or SITE_INDEX_NOT_FOUND
    float weight, salience;
} Compound;

static void match_identifiers(SiteQuery *query, GArray *compounds, const SiteIndex *index,
                              const RequestTerms *terms, const WordMask *bits) {
    for (guint i = 0; i < terms->identifiers->len; i++) {
        RequestIdentifier identifier = g_array_index(terms->identifiers, RequestIdentifier, i);
        uint32_t name = site_index_find_term(index->name_ids, identifier.hash);
        if (name != SITE_INDEX_NOT_FOUND) {
            float score = site_index_get_term(index->names, name)->idf * identifier.salience *
                          (identifier.is_code ? 1 : 0.3f);
            query->names[name].quoted = MAX(query->names[name].quoted, score);
        }
        if (!g_hash_table_add(query->identifiers, GSIZE_TO_POINTER(identifier.hash)) ||
            !identifier.is_code) {
            continue;
        }
        Compound compound = {.name = name, .salience = identifier.salience};
        for (uint32_t j = 0; j < identifier.token_count; j++) {
            compound.words |=
                bits[g_array_index(terms->tokens, uint32_t, identifier.first_token + j)];
        }
        compound.weight = site_query_sum_weights(query, compound.words);
        query->identifier_count++;
        query->new_identifier_count += name == SITE_INDEX_NOT_FOUND;
        FOR_EACH_WORD(word, name == SITE_INDEX_NOT_FOUND ? compound.words : 0) {
            query->words[word].flags |= WORD_IN_NEW_IDENTIFIER;
        }
        if (identifier.token_count > 1 && compounds->len < MAX_COMPOUND_IDENTIFIERS) {
            g_array_append_val(compounds, compound);
        }
    }
}

static void match_name(SiteQuery *query, const SiteIndex *index, const GArray *compounds,
                       uint32_t id) {
    const DesignTerm *term = site_index_get_term(index->names, id);
    const IndexedSource *file = &index->files[term->file];
    const FileName *name = &file->content.names[term->local_index];
    NameMatch *match = &query->names[id];
    float total_idf = 0;
    float matched_idf = 0;
    WordMask previous = 0;
    for (uint32_t i = name->first_stem; i < name[1].first_stem; i++) {
        uint32_t stem = file->stem_ids[file->content.name_stems[i]];
        float idf = site_index_get_term(index->stems, stem)->idf;
        WordMask current = query->exact[stem] ? query->exact[stem] : query->fuzzy[stem];
        match->exact |= query->exact[stem];
        match->fuzzy |= query->fuzzy[stem];
        total_idf += idf;
        matched_idf += query->exact[stem] ? idf : current ? idf / 2 : 0;
        FOR_EACH_WORD(word, current) {
            match->bigrams += query->words[word].neighbors & previous & ~current
                                  ? query->words[word].salience * term->idf
                                  : 0;
        }
        previous = current;
    }
    if (matched_idf == 0) {
        return;
    }
    float fraction = matched_idf / total_idf;
    match->coverage = fraction * fraction *
                      (site_query_sum_weights(query, match->exact) +
                       site_query_sum_weights(query, match->fuzzy & ~match->exact) / 4);
    for (guint i = 0; i < compounds->len; i++) {
        Compound compound = g_array_index(compounds, Compound, i);
        float shared = site_query_sum_weights(query, compound.words & match->exact);
        if (shared > 0 && compound.name != id) {
            match->sibling = MAX(match->sibling, shared * shared / compound.weight * fraction);
        }
    }
}

SiteQuery *site_query_new(const SiteIndex *index, const char *request) {
    g_auto(RequestTerms) terms = request_terms_extract(request);
    SiteQuery *query = g_new(SiteQuery, 1);
    *query = (SiteQuery){.all_words = g_array_ref(terms.words),
                         .token_count = terms.tokens->len,
                         .exact = g_new0(WordMask, index->stems->len),
                         .fuzzy = g_new0(WordMask, index->stems->len),
                         .names = g_new0(NameMatch, index->names->len),
                         .identifiers = g_hash_table_new(NULL, NULL)};
    g_autofree WordMask *bits = g_new0(WordMask, terms.words->len);
    g_autoptr(GArray) compounds = g_array_new(FALSE, FALSE, sizeof(Compound));
    select_words(query, bits, index, &terms);
    match_sequences(query, index, &terms, bits);
    match_stems(query, index);
    match_identifiers(query, compounds, index, &terms, bits);
    for (guint id = 0; id < index->names->len; id++) {
        match_name(query, index, compounds, id);
    }
    return query;
}

void site_query_free(SiteQuery *query) {
    g_array_unref(query->all_words);
    g_free(query->exact);
    g_free(query->fuzzy);
    g_free(query->names);
    g_hash_table_unref(query->identifiers);
    g_free(query);
}

NameMatch site_query_match_text(const SiteQuery *query, const char *text) {
    NameMatch match = {0};
    float word_count = 0;
    StemmedToken token;
    for (Word word; word_scan_next(&word, &text, WORDS_SPLIT);) {
        if (!terms_stem_token(&token, word)) {
            continue;
        }
        FileStem stem = file_stem_from_token(&token);
        float score = 0;
        for (uint32_t i = 0; i < query->word_count; i++) {
            if (query->words[i].stem.hash == stem.hash) {
                match.exact |= (WordMask)1 << i;
                score = 1;
            } else if (matches_fuzzily(&query->words[i].stem, &stem)) {
                match.fuzzy |= (WordMask)1 << i;
                score = MAX(score, 0.5f);
            }
        }
        match.coverage += score;
        word_count++;
    }
    match.coverage /= MAX(word_count, 1);
    return match;
}
