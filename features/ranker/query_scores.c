#include "features/ranker/query_scores.h"

#include "features/text/bm25.h"

#include <math.h>
#include <string.h>

typedef struct {
    uint64_t hash;
    uint32_t query;
} QueryTerm;

typedef struct {
    const Posting *postings;
    uint32_t count, file;
} FilePostings;

// The state of scoring the terms of one kind.
typedef struct {
    const InvertedIndex *index;
    TermKind kind;
    float **scores;
    const ScoreSpec *specs;
    size_t spec_count;
    uint32_t *query_frequencies; // [query_count]: those of the current term
    FilePostings *files;         // those that contain the current term
} Scorer;

// One spec's share of the current term.
typedef struct {
    float *scores;
    double weight;
    bool presence_only;
} Accumulator;

typedef struct {
    Accumulator accumulators[MAX_SPECS_PER_FIELD];
    uint32_t count, document_frequency, document_count;
} FieldAccumulators;

static gint compare_hashes(gconstpointer a, gconstpointer b) {
    uint64_t first = ((const QueryTerm *)a)->hash;
    uint64_t second = ((const QueryTerm *)b)->hash;
    return (first > second) - (first < second);
}

static GArray *sort_query_terms(const Terms *queries, uint32_t query_count, TermKind kind) {
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(QueryTerm));
    for (uint32_t query = 0; query < query_count; query++) {
        const GArray *hashes = queries[query].by_kind[kind];
        guint first = terms->len;
        g_array_set_size(terms, first + hashes->len);
        for (guint i = 0; i < hashes->len; i++) {
            g_array_index(terms, QueryTerm, first + i) =
                (QueryTerm){g_array_index(hashes, uint64_t, i), query};
        }
    }
    g_array_sort(terms, compare_hashes);
    return terms;
}

// Fills `scorer->files`, and returns their count.
static uint32_t find_postings(const Scorer *scorer, uint64_t hash) {
    uint32_t found_count = 0;
    for (uint32_t file = 0; file < scorer->index->file_count; file++) {
        FilePostings *found = &scorer->files[found_count];
        found->file = file;
        found->postings =
            inverted_index_find_postings(&found->count, scorer->index, file, scorer->kind, hash);
        found_count += found->count > 0;
    }
    return found_count;
}

// A query term is weighted by the square root of its frequency in the query.
static void prepare_accumulators(FieldAccumulators *fields, const Scorer *scorer,
                                 uint32_t file_count) {
    for (Field field = 0; field < FIELD_COUNT; field++) {
        fields[field].count = fields[field].document_frequency = 0;
        fields[field].document_count = inverted_index_count_documents(scorer->index, field);
    }
    for (const FilePostings *file = scorer->files; file < scorer->files + file_count; file++) {
        for (uint32_t i = 0; i < file->count; i++) {
            fields[file->postings[i].field].document_frequency++;
        }
    }
    for (size_t i = 0; i < scorer->spec_count; i++) {
        ScoreSpec spec = scorer->specs[i];
        FieldAccumulators *field = &fields[spec.field];
        uint32_t frequency = scorer->query_frequencies[spec.query];
        if (spec.kind == scorer->kind && frequency > 0 && field->document_frequency > 0) {
            g_assert(field->count < MAX_SPECS_PER_FIELD);
            double idf = bm25_compute_idf(field->document_count, field->document_frequency);
            field->accumulators[field->count++] =
                (Accumulator){scorer->scores[i], sqrt(frequency) * idf, spec.presence_only};
        }
    }
}

static void add_file_scores(const FieldAccumulators *fields, const Scorer *scorer,
                            FilePostings found) {
    const InvertedIndex *index = scorer->index;
    const IndexedFile *file = &index->indexed_files[found.file];
    for (uint32_t i = 0; i < found.count; i++) {
        Posting posting = found.postings[i];
        const FieldAccumulators *field = &fields[posting.field];
        if (field->count == 0) {
            continue;
        }
        uint32_t first_document = posting.field >= FIELD_FILE ? found.file
                                  : posting.field == FIELD_LINE
                                      ? index->first_lines[file->first_block]
                                      : file->first_block;
        double frequency = posting.frequency;
        double saturation = bm25_compute_saturation(
            file->segment.lengths[posting.field][scorer->kind][posting.document],
            field->document_count, index->total_lengths[posting.field][scorer->kind]);
        for (uint32_t j = 0; j < field->count; j++) {
            Accumulator accumulator = field->accumulators[j];
            accumulator.scores[first_document + posting.document] +=
                (float)(accumulator.weight * frequency /
                        (frequency + (accumulator.presence_only ? 0 : saturation)));
        }
    }
}

static void add_term_scores(const Scorer *scorer, uint64_t hash) {
    uint32_t file_count = find_postings(scorer, hash);
    FieldAccumulators fields[FIELD_COUNT];
    if (file_count > 0) {
        prepare_accumulators(fields, scorer, file_count);
    }
    for (uint32_t i = 0; i < file_count; i++) {
        add_file_scores(fields, scorer, scorer->files[i]);
    }
}

// Terms are added in ascending order of their hashes, which fixes the rounding of each sum.
void query_scores_compute(float **scores, const InvertedIndex *index, const ScoreSpec *specs,
                          size_t spec_count, const Terms *queries, uint32_t query_count) {
    g_autofree uint32_t *query_frequencies = g_new(uint32_t, query_count);
    g_autofree FilePostings *files = g_new(FilePostings, index->file_count);
    unsigned kind_mask = 0;
    for (size_t i = 0; i < spec_count; i++) {
        scores[i] = g_new0(float, inverted_index_count_documents(index, specs[i].field));
        kind_mask |= 1U << specs[i].kind;
    }
    for (; kind_mask; kind_mask &= kind_mask - 1) {
        TermKind kind = __builtin_ctz(kind_mask);
        Scorer scorer = {index, kind, scores, specs, spec_count, query_frequencies, files};
        g_autoptr(GArray) sorted = sort_query_terms(queries, query_count, kind);
        const QueryTerm *terms = (const QueryTerm *)sorted->data;
        for (guint first = 0, end = 0; first < sorted->len; first = end) {
            memset(query_frequencies, 0, query_count * sizeof *query_frequencies);
            for (; end < sorted->len && terms[end].hash == terms[first].hash; end++) {
                query_frequencies[terms[end].query]++;
            }
            add_term_scores(&scorer, terms[first].hash);
        }
    }
}
