// Trains and measures the ranker of `locate --diff` by hiding one hunk of each commit.
//
//     diff_sites train|validation WEIGHTS MAX_REQUESTS DATASET REPOSITORY [DATASET REPOSITORY...]
//
// `train` fits WEIGHTS on the training split. `validation` prints a JSON line for each commit: the
// hidden hunk's reciprocal rank by the ranker, by distance and by shared identifiers.
#include "base/file.h"
#include "base/log.h"
#include "models/locator/diff_ranker.h"
#include "trainer/sites/site_corpus.h"
#include "trainer/sites/site_metrics.h"

#include <math.h>
#include <stdlib.h>

enum { TRAINING_HUNKS_PER_COMMIT = 3, EXPECTED_NEGATIVE_COUNT = 150, EPOCH_COUNT = 6 };
static constexpr float LEARNING_RATE = 0.02f;

typedef struct {
    float features[DIFF_FEATURE_COUNT];
    float log_weight; // corrects for the sampling of negatives
    bool is_positive[TOUCH_COUNT];
} Sample;

typedef struct {
    const char *repository;
    bool is_training;
    DiffWeights weights;
    GRand *random;
    GPtrArray *examples; // each a GArray of Sample
    // For the current example:
    const SiteIndex *index;
    const Hunk *hidden;
    GArray *rows; // of DiffRow
} Benchmark;

static void keep_row(void *state, const DiffRow *row) {
    g_array_append_vals(((Benchmark *)state)->rows, row, 1);
}

static bool touches_hidden(const Diff *diff, const DiffHunk *hunk, const Benchmark *benchmark) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < hunk->line_count; i++) {
        count += diff_line_has_side(diff->lines->pdata[hunk->first_line + i], DIFF_OLD);
    }
    return g_str_equal(hunk->paths[DIFF_OLD],
                       benchmark->index->files[benchmark->hidden->file].path) &&
           hunk->starts[DIFF_OLD] <= benchmark->hidden->last_line &&
           benchmark->hidden->first_line <= hunk->starts[DIFF_OLD] + count + 1;
}

// Hides every hunk of Git's that overlaps or adjoins the dataset's.
static Status find_visible_changes(GArray **files, const Benchmark *benchmark, const char *text) {
    g_auto(Diff) diff = {0};
    TRY(diff_parse(&diff, text));
    for (guint i = diff.hunks->len; i-- > 0;) {
        if (touches_hidden(&diff, &g_array_index(diff.hunks, DiffHunk, i), benchmark)) {
            g_array_remove_index(diff.hunks, i);
        }
    }
    g_autoptr(GPtrArray) skipped_paths = g_ptr_array_new();
    return diff_find_changes(files, skipped_paths, &diff, benchmark->index);
}

static bool label_sample(Sample *sample, const DiffRow *row, const Benchmark *benchmark) {
    const Hunk *hunk = benchmark->hidden;
    const IndexedSource *file = &benchmark->index->files[row->file];
    uint32_t index = row->item - file->first_item;
    const Item *item = &file->content.items[index];
    if (row->file != hunk->file) {
        return false;
    }
    if (hunk->action == HUNK_EDIT) {
        return sample->is_positive[TOUCH_EDIT] =
                   item->first_line <= hunk->last_line && hunk->first_line <= item->last_line;
    }
    sample->is_positive[TOUCH_EDIT] =
        item->first_line <= hunk->first_line && hunk->last_line <= item->last_line;
    sample->is_positive[TOUCH_INSERT_AFTER] = item->last_line == hunk->first_line;
    sample->is_positive[TOUCH_INSERT_BEFORE] =
        item->first_line - item->comment_line_count <= hunk->last_line &&
        hunk->last_line <= item->first_line;
    return sample->is_positive[TOUCH_EDIT] || sample->is_positive[TOUCH_INSERT_AFTER] ||
           sample->is_positive[TOUCH_INSERT_BEFORE];
}

// Items that are near the change or share its names are the likelier negatives.
static double get_sampling_weight(const DiffRow *row) {
    return 1 + row->shared_idf * 2 +
           (row->distance == UINT32_MAX ? 0 : 3 + 200.0 / (5 + row->distance));
}

static void add_example(Benchmark *benchmark) {
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    const DiffRow *rows = (const DiffRow *)benchmark->rows->data;
    double total_weight = 0;
    for (guint i = 0; i < benchmark->rows->len; i++) {
        total_weight += get_sampling_weight(&rows[i]);
    }
    bool has_positive = false;
    for (guint i = 0; i < benchmark->rows->len; i++) {
        Sample sample = {0};
        bool is_positive = label_sample(&sample, &rows[i], benchmark);
        double rate =
            is_positive
                ? 1
                : MIN(1, EXPECTED_NEGATIVE_COUNT * get_sampling_weight(&rows[i]) / total_weight);
        has_positive |= is_positive;
        if (g_rand_double(benchmark->random) < rate) {
            memcpy(sample.features, rows[i].features, sizeof sample.features);
            sample.log_weight = -logf((float)rate);
            g_array_append_val(samples, sample);
        }
    }
    if (has_positive) {
        g_ptr_array_add(benchmark->examples, g_steal_pointer(&samples));
    }
}

static double score_sites(GArray *sites, const Hunk *hidden) {
    double reciprocal_rank = site_metrics_compute(sites, hidden, 1).reciprocal_rank;
    g_array_unref(sites);
    return reciprocal_rank;
}

// The baselines are cut into sites as the ranker's scores are. Distance breaks ties in identifiers.
static double score_baseline(const Benchmark *benchmark, bool uses_names) {
    g_autoptr(GArray) logits = g_array_new(FALSE, FALSE, sizeof(ItemShares));
    for (guint i = 0; i < benchmark->rows->len; i++) {
        const DiffRow *row = &g_array_index(benchmark->rows, DiffRow, i);
        float logit = uses_names
                          ? 2 * logf(row->shared_idf + 1 / (10 + sqrtf((float)row->distance)))
                          : -log1pf((float)row->distance);
        g_array_append_vals(logits, &(ItemShares){row->item, row->file, {logit, -100, -100}}, 1);
    }
    return score_sites(diff_ranker_select_sites(benchmark->index, logits, SITE_MRR_CUTOFF),
                       benchmark->hidden);
}

static void print_scores(const Benchmark *benchmark, const SiteRequest *request,
                         const GArray *files) {
    bool is_changed_file = false;
    for (guint i = 0; i < files->len; i++) {
        const ChangedFile *file = &g_array_index(files, ChangedFile, i);
        is_changed_file |= file->file == benchmark->hidden->file && file->changes->len > 0;
    }
    printf(
        "{\"project\":\"%s\",\"other_file\":%s,\"ranker\":%g,\"distance\":%g,\"identifiers\":%g}\n",
        request->project->name, is_changed_file ? "false" : "true",
        score_sites(
            diff_ranker_rank_sites(&benchmark->weights, benchmark->index, files, SITE_MRR_CUTOFF),
            benchmark->hidden),
        score_baseline(benchmark, false), score_baseline(benchmark, true));
}

static Status read_commit_diff(char **text, const Benchmark *benchmark, const Request *request) {
    g_autofree char *parent = g_strconcat(request->commit, "^", NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "git", "-C", benchmark->repository, "diff-tree", "-p", "-U0",
                            "--no-prefix", "--diff-filter=M", parent, request->commit, "--", NULL);
    for (uint32_t i = 0; i < request->hunk_count; i++) {
        g_strv_builder_add(builder, benchmark->index->files[request->hunks[i].file].path);
    }
    g_auto(GStrv) command = g_strv_builder_end(builder);
    int wait_status = 0;
    return g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                        NULL, NULL, text, NULL, &wait_status, NULL) &&
                   wait_status == 0
               ? STATUS_OK
               : error_failed("cannot diff commit %s in %s", request->commit,
                              benchmark->repository);
}

static Status visit_request(void *state, const SiteRequest *site_request) {
    Benchmark *benchmark = state;
    const Request *request = site_request->request;
    benchmark->index = site_request->index;
    if (request->hunk_count < 2) {
        return STATUS_OK;
    }
    g_autofree char *text = NULL;
    TRY(read_commit_diff(&text, benchmark, request));
    uint32_t first = g_rand_int_range(benchmark->random, 0, (int)request->hunk_count);
    uint32_t count =
        benchmark->is_training ? MIN(request->hunk_count, TRAINING_HUNKS_PER_COMMIT) : 1;
    for (uint32_t i = 0; i < count; i++) {
        benchmark->hidden =
            &request->hunks[(first + i * request->hunk_count / count) % request->hunk_count];
        g_autoptr(GArray) files = NULL;
        if (find_visible_changes(&files, benchmark, text) != STATUS_OK) {
            log_warning("skipped commit %s: %s", request->commit, error_get_message());
            break;
        }
        diff_visit_rows(benchmark->index, files, keep_row, benchmark);
        if (benchmark->is_training) {
            add_example(benchmark);
        } else if (benchmark->rows->len > 0) {
            print_scores(benchmark, site_request, files);
        }
        g_array_set_size(benchmark->rows, 0);
    }
    return STATUS_OK;
}

// Adds the gradient of the negative log of the positives' total probability. Returns that loss.
static double add_gradient(DiffWeights *gradient, const DiffWeights *weights,
                           const GArray *example) {
    const Sample *samples = (const Sample *)example->data;
    g_autofree float *hidden = g_new(float, (size_t)example->len *DIFF_HIDDEN_SIZE);
    g_autofree double *masses = g_new(double, (size_t)example->len *TOUCH_COUNT);
    double total = 0;
    double positive_total = 0;
    for (size_t i = 0; i < example->len; i++) {
        float logits[TOUCH_COUNT];
        diff_ranker_score_row(logits, hidden + i * DIFF_HIDDEN_SIZE, weights, samples[i].features);
        for (Touch touch = 0; touch < TOUCH_COUNT; touch++) {
            double mass = masses[i * TOUCH_COUNT + touch] =
                exp((double)logits[touch] + samples[i].log_weight);
            total += mass;
            positive_total += samples[i].is_positive[touch] * mass;
        }
    }
    for (size_t i = 0; i < example->len; i++) {
        float hidden_gradient[DIFF_HIDDEN_SIZE] = {0};
        for (Touch touch = 0; touch < TOUCH_COUNT; touch++) {
            float slope = (float)(masses[i * TOUCH_COUNT + touch] *
                                  (1 / total - samples[i].is_positive[touch] / positive_total));
            for (int j = 0; j < DIFF_HIDDEN_SIZE; j++) {
                gradient->output[touch][j] += slope * hidden[i * DIFF_HIDDEN_SIZE + j];
                hidden_gradient[j] +=
                    hidden[i * DIFF_HIDDEN_SIZE + j] > 0 ? slope * weights->output[touch][j] : 0;
            }
        }
        for (int k = 0; k <= DIFF_FEATURE_COUNT; k++) {
            float feature = k < DIFF_FEATURE_COUNT ? samples[i].features[k] : 1;
            if (feature != 0) {
                for (int j = 0; j < DIFF_HIDDEN_SIZE; j++) {
                    gradient->input[k][j] += feature * hidden_gradient[j];
                }
            }
        }
    }
    return log(total / positive_total);
}

// SGD on examples drawn with replacement, with weight decay and a linearly falling learning rate.
static void train_weights(Benchmark *benchmark) {
    enum { VALUE_COUNT = sizeof(DiffWeights) / sizeof(float) };
    union {
        DiffWeights weights;
        float values[VALUE_COUNT];
    } model, gradient;
    for (int i = 0; i < VALUE_COUNT; i++) {
        model.values[i] = (float)g_rand_double_range(benchmark->random, -0.1, 0.1);
    }
    guint count = benchmark->examples->len;
    double loss = 0;
    for (guint step = 0; step < EPOCH_COUNT * count; step++) {
        gradient.weights = (DiffWeights){0};
        loss += add_gradient(
            &gradient.weights, &model.weights,
            benchmark->examples->pdata[g_rand_int_range(benchmark->random, 0, (int)count)]);
        float rate = LEARNING_RATE * (1 - (float)step / (float)(EPOCH_COUNT * count));
        for (int i = 0; i < VALUE_COUNT; i++) {
            model.values[i] -= rate * (gradient.values[i] + 0.005f * model.values[i]);
        }
        if ((step + 1) % count == 0) {
            log_info("loss %.3f on %u examples", loss / count, count);
            loss = 0;
        }
    }
    benchmark->weights = model.weights;
}

static Status run_benchmark(int argument_count, char **arguments) {
    if (argument_count < 6 || argument_count % 2) {
        return error_input(
            "usage: diff_sites train|validation WEIGHTS MAX_REQUESTS DATASET REPOSITORY...");
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    g_autoptr(GPtrArray) examples = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(DiffRow));
    Benchmark benchmark = {.is_training = g_str_equal(arguments[1], "train"),
                           .random = random,
                           .examples = examples,
                           .rows = rows};
    if (!benchmark.is_training) {
        g_autofree char *bytes = NULL;
        gsize size = 0;
        if (!g_file_get_contents(arguments[2], &bytes, &size, NULL) ||
            size != sizeof(DiffWeights)) {
            return error_input("%s: expected %zu bytes of weights", arguments[2],
                               sizeof(DiffWeights));
        }
        memcpy(&benchmark.weights, bytes, size);
    } else if (file_exists(arguments[2])) {
        return error_input("%s already exists", arguments[2]);
    }
    for (int i = 4; i < argument_count; i += 2) {
        g_autoptr(SiteCorpus) corpus = NULL;
        TRY(site_corpus_open(&corpus, arguments[i]));
        benchmark.repository = arguments[i + 1];
        TRY(project_visit_requests(corpus->projects,
                                   benchmark.is_training ? SPLIT_TRAIN : SPLIT_VALIDATION,
                                   strtoul(arguments[3], NULL, 10), visit_request, &benchmark));
    }
    if (!benchmark.is_training) {
        return STATUS_OK;
    }
    train_weights(&benchmark);
    return g_file_set_contents(arguments[2], (const char *)&benchmark.weights, sizeof(DiffWeights),
                               NULL)
               ? STATUS_OK
               : error_failed("cannot write %s", arguments[2]);
}

int main(int argument_count, char **arguments) {
    Status status = run_benchmark(argument_count, arguments);
    if (status != STATUS_OK) {
        log_error("%s", error_get_message());
    }
    return status;
}
