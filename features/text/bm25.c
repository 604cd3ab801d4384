// Lucene's variant: each occurrence of a term in the query adds
//   ln(1 + (N - df + 0.5) / (df + 0.5)) * tf / (tf + k1 * (1 - b + b * length / mean length)).
// An index is built for every snapshot, so building is one pass that copies no text: a term is
// identified by its 64-bit hash, and its postings form a linked list in one array. Finalizing
// stores each term's postings contiguously with precomputed scores, so a query only adds.
#include "features/text/bm25.h"

#include <math.h>
#include <stdint.h>

static constexpr double k1 = 1.5;
static constexpr double b = 0.75;
enum { INITIAL_TERM_BITS = 10, INITIAL_POSTING_CAPACITY = 4096 };

typedef struct {
    uint64_t hash;
    uint32_t
        head; // newest posting; after finalization, the first scored posting; 0 in an empty slot
    uint32_t document_count;
} Term;

typedef struct {
    uint32_t document, frequency;
    uint32_t previous; // the term's previous posting, or 0
} Posting;

// One term's contribution to one document's score.
typedef struct {
    uint32_t document;
    float score;
} ScoredPosting;

struct Bm25 {
    WordRule rule;              // `rule` and `hash_term` also tokenize queries
    TermHashFunction hash_term; // NULL uses Word.hash
    size_t document_count;
    double *saturation; // for each document, k1 * (1 - b + b * length / mean length)
    Term *terms;        // open addressing, load factor at most 0.5
    int term_bits;
    size_t term_count;
    Posting *postings; // element 0 is unused
    size_t posting_count, posting_capacity;
    ScoredPosting *scored_postings; // replace `postings` after finalization; element 0 is unused
};

// Returns the slot that holds `hash`, or the empty slot where it would be inserted.
static inline Term *find_term(const Bm25 *index, uint64_t hash) {
    size_t slot = hash * 0x9e3779b97f4a7c15U >> (64 - index->term_bits);
    while (index->terms[slot].head && index->terms[slot].hash != hash) {
        slot = (slot + 1) & (((size_t)1 << index->term_bits) - 1);
    }
    return &index->terms[slot];
}

static void grow_terms(Bm25 *index) {
    g_autofree Term *old_terms = index->terms;
    size_t old_capacity = (size_t)1 << index->term_bits++;
    index->terms = g_new0(Term, old_capacity * 2);
    for (size_t i = 0; i < old_capacity; i++) {
        if (old_terms[i].head) {
            *find_term(index, old_terms[i].hash) = old_terms[i];
        }
    }
}

static void add_term(Bm25 *index, uint32_t document, uint64_t hash) {
    index->saturation[document]++; // holds the document length until compute_saturations
    Term *term = find_term(index, hash);
    if (term->head && index->postings[term->head].document == document) {
        index->postings[term->head].frequency++;
        return;
    }
    if (index->posting_count == index->posting_capacity) {
        index->posting_capacity *= 2;
        index->postings = g_renew(Posting, index->postings, index->posting_capacity);
    }
    index->postings[index->posting_count] = (Posting){document, 1, term->head};
    *term = (Term){hash, index->posting_count++, term->document_count + 1};
    if (term->document_count == 1 && ++index->term_count >> (index->term_bits - 1)) {
        grow_terms(index);
    }
}

static Bm25 *create_index(size_t count) {
    Bm25 *index = g_new(Bm25, 1);
    *index = (Bm25){.document_count = count,
                    .saturation = g_new0(double, count),
                    .terms = g_new0(Term, 1 << INITIAL_TERM_BITS),
                    .term_bits = INITIAL_TERM_BITS,
                    .postings = g_new(Posting, INITIAL_POSTING_CAPACITY),
                    .posting_count = 1,
                    .posting_capacity = INITIAL_POSTING_CAPACITY};
    return index;
}

double bm25_compute_idf(size_t document_count, size_t document_frequency) {
    return log(((double)document_count + 1) / ((double)document_frequency + 0.5));
}

double bm25_compute_saturation(double length, size_t document_count, double total_length) {
    return k1 * (1 - b + b * (length * (double)document_count / MAX(total_length, 1)));
}

static void precompute_scores(Bm25 *index) {
    index->scored_postings = g_new(ScoredPosting, index->posting_count);
    uint32_t count = 1;
    for (Term *term = index->terms; count < index->posting_count; term++) {
        uint32_t posting_index = term->head;
        double idf =
            posting_index ? bm25_compute_idf(index->document_count, term->document_count) : 0;
        term->head = posting_index ? count : 0;
        for (; posting_index; posting_index = index->postings[posting_index].previous) {
            Posting posting = index->postings[posting_index];
            double saturation = index->saturation[posting.document];
            index->scored_postings[count++] =
                (ScoredPosting){posting.document, (float)(idf * posting.frequency /
                                                          (posting.frequency + saturation))};
        }
    }
    g_clear_pointer(&index->postings, g_free);
}

static void compute_saturations(Bm25 *index) {
    double total_length = 0;
    for (size_t document = 0; document < index->document_count; document++) {
        total_length += index->saturation[document];
    }
    for (size_t document = 0; document < index->document_count; document++) {
        index->saturation[document] = bm25_compute_saturation(index->saturation[document],
                                                              index->document_count, total_length);
    }
}

static inline bool read_next_term(uint64_t *term, const char **text, const Bm25 *index) {
    for (Word word; word_scan_next(&word, text, index->rule);) {
        *term = index->hash_term ? index->hash_term(word) : word.hash;
        if (*term) {
            return true;
        }
    }
    return false;
}

Bm25 *bm25_new(const char *const *documents, size_t count, WordRule rule) {
    return bm25_new_with_term_hash(documents, count, rule, NULL);
}

Bm25 *bm25_new_with_term_hash(const char *const *documents, size_t count, WordRule rule,
                              TermHashFunction hash_term) {
    Bm25 *index = create_index(count);
    index->hash_term = hash_term;
    index->rule = rule;
    for (uint32_t document = 0; document < count; document++) {
        uint64_t term = 0;
        for (const char *text = documents[document]; read_next_term(&term, &text, index);) {
            add_term(index, document, term);
        }
    }
    compute_saturations(index);
    precompute_scores(index);
    return index;
}

uint64_t *bm25_tokenize(size_t *term_count, const char *text, WordRule rule,
                        TermHashFunction hash_term) {
    g_autoptr(GArray) terms = g_array_new(TRUE, FALSE, sizeof(uint64_t));
    Bm25 tokenizer = {.rule = rule, .hash_term = hash_term};
    for (uint64_t term = 0; read_next_term(&term, &text, &tokenizer);) {
        g_array_append_val(terms, term);
    }
    *term_count = terms->len;
    return g_memdup2(terms->data, (terms->len + 1) * sizeof(uint64_t));
}

Bm25 *bm25_new_for_queries(const uint64_t *const *documents, size_t count, WordRule rule,
                           TermHashFunction hash_term, const char *const *queries) {
    enum { FILTER_SIZE = 8192 };
    Bm25 *index = create_index(count);
    index->hash_term = hash_term;
    index->rule = rule;
    bool may_be_queried[FILTER_SIZE] = {0};
    for (; *queries; queries++) {
        uint64_t term = 0;
        for (const char *text = *queries; read_next_term(&term, &text, index);) {
            may_be_queried[term % FILTER_SIZE] = true;
        }
    }
    for (uint32_t document = 0; document < count; document++) {
        int skipped_count = 0;
        for (const uint64_t *term = documents[document]; *term; term++) {
            if (may_be_queried[*term % FILTER_SIZE]) {
                add_term(index, document, *term);
            } else {
                skipped_count++;
            }
        }
        index->saturation[document] += skipped_count;
    }
    compute_saturations(index);
    precompute_scores(index);
    return index;
}

void bm25_free(Bm25 *index) {
    if (index) {
        g_free(index->saturation);
        g_free(index->terms);
        g_free(index->scored_postings);
        g_free(index);
    }
}

static void add_term_scores(float *scores, const Bm25 *index, const Term *term) {
    const ScoredPosting *scored_postings = index->scored_postings + term->head;
    for (uint32_t i = 0; i < term->document_count; i++) {
        scores[scored_postings[i].document] += scored_postings[i].score;
    }
}

// If `seen` is not NULL, it marks the slots of terms already scored, so that each counts once.
static void score_terms(float *scores, bool *seen, const Bm25 *index, const char *query) {
    for (size_t document = 0; document < index->document_count; document++) {
        scores[document] = 0;
    }
    for (uint64_t hash = 0; read_next_term(&hash, &query, index);) {
        const Term *term = find_term(index, hash);
        if (!seen || !seen[term - index->terms]) {
            add_term_scores(scores, index, term);
        }
        if (seen) {
            seen[term - index->terms] = true;
        }
    }
}

void bm25_score_query(float *scores, const Bm25 *index, const char *query) {
    score_terms(scores, NULL, index, query);
}

void bm25_score_distinct_terms(float *scores, const Bm25 *index, const char *query) {
    g_autofree bool *seen = g_new0(bool, (size_t)1 << index->term_bits);
    score_terms(scores, seen, index, query);
}
