#include "trainer/trojan/scorer/examples.h"

#include "trojan/new_paths.h"

const char *const scorer_split_names[] = {"train", "validation", "test"};
const char *const example_source_names[] = {"hosts", "seen_classes", "held_out_classes",
                                            "trust_hub", "iccad"};

static void clear_example(void *data) {
    ScorerExample *example = data;
    g_free(example->name);
    g_free(example->logic);
    g_array_unref(example->rows);
}

GArray *scorer_examples_new(void) {
    GArray *examples = ARRAY_NEW(ScorerExample);
    g_array_set_clear_func(examples, clear_example);
    return examples;
}

static void add_distinct_row(ScorerExample *example, GHashTable *seen,
                             const TrojanCandidate *candidate) {
    float row[SCORER_INPUT_SIZE];
    score_network_make_inputs(row, candidate, example->mode);
    if (g_hash_table_add(seen,
                         GSIZE_TO_POINTER(name_compute_hash((const char *)row, sizeof row)))) {
        array_push(example->rows, row);
    }
}

static void add_example(GArray *examples, ScorerExample example, const Circuit *circuit,
                        const GArray *candidates) {
    example.name = g_strdup(example.name);
    example.logic = g_strdup(example.logic);
    example.candidate_count = candidates->len;
    example.rows = g_array_new(FALSE, FALSE, SCORER_INPUT_SIZE * sizeof(float));
    for (uint32_t i = 0; i < circuit->file_count; i++) {
        example.line_count +=
            ((const LoadedFile *)circuit->files->pdata[i])->lexed->line_starts->len;
    }
    g_autoptr(GHashTable) seen = index_map_new();
    for (int positives = 1; positives >= 0; positives--) {
        for (guint i = 0; i < candidates->len; i++) {
            const TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
            bool is_new = candidate->change.has_new_cell || candidate->change.new_rarity.origin;
            if ((example.is_infected && is_new) == positives) {
                add_distinct_row(&example, seen, candidate);
            }
        }
        example.positive_count = positives ? example.rows->len : example.positive_count;
    }
    add_distinct_row(&example, seen, NULL);
    array_push(examples, &example);
}

void scorer_examples_add_clean(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                               const GArray *candidates) {
    add_example(examples, prototype, circuit, candidates);
}

// Modifies `candidates`, the result of trojan_compare_candidates.
static void add_change(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                       const TrustedVersion *trusted, GArray *candidates) {
    bool is_complete = true;
    g_autoptr(GArray) paths = new_paths_find(&is_complete, circuit, trusted);
    candidates_remove_trusted(candidates, circuit, trusted);
    new_paths_add_candidates(candidates, paths, circuit, trusted);
    prototype.mode = REVIEW_CHANGE;
    add_example(examples, prototype, circuit, candidates);
}

void scorer_examples_add_change(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                                const TrustedVersion *trusted) {
    g_autoptr(GArray) candidates = trojan_compare_candidates(circuit, trusted);
    add_change(examples, prototype, circuit, trusted, candidates);
}

void scorer_examples_add_infected(GArray *examples, ScorerExample prototype, const Circuit *circuit,
                                  const TrustedVersion *clean) {
    g_autoptr(GArray) candidates = trojan_compare_candidates(circuit, clean);
    prototype.is_infected = true;
    add_example(examples, prototype, circuit, candidates);
    add_change(examples, prototype, circuit, clean, candidates);
}
