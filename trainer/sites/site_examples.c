#include "trainer/sites/site_examples.h"

#include "base/parallel.h"
#include "models/locator/site_prediction.h"
#include "trainer/sites/generated_additions.h"
#include "trainer/sites/wordings.h"

#include <math.h>

enum { MAX_TARGETS_PER_HUNK = 6, ADDITIONS_PER_SNAPSHOT = 12 };
// The candidate of rank r is sampled with probability SAMPLING_SCALE / (r + SAMPLING_OFFSET).
static constexpr float SAMPLING_SCALE = 36;
static constexpr float SAMPLING_OFFSET = 60;

typedef struct {
    uint32_t item;
    Touch touch;
    float weight;
} Target;

// An insertion belongs to the item that it touches, with its comment; to the earlier of two.
static Target find_insertion_target(const IndexedSource *file, const Hunk *hunk) {
    const Item *items = file->content.items;
    uint32_t next = site_file_count_items_before(&file->content, hunk->last_line);
    if (next == file->content.sizes.item_count) {
        return (Target){file->first_item + next - 1, TOUCH_INSERT_AFTER, 1};
    }
    if (items[next].first_line <= hunk->first_line) { // inside a statement
        return (Target){file->first_item + next, TOUCH_INSERT_AFTER, 1};
    }
    int64_t distance_to_next =
        (int64_t)items[next].first_line - items[next].comment_line_count - hunk->last_line;
    bool is_after =
        next > 0 && hunk->first_line - items[next - 1].last_line <= MAX(distance_to_next, 0);
    return (Target){file->first_item + next - is_after,
                    is_after ? TOUCH_INSERT_AFTER : TOUCH_INSERT_BEFORE, 1};
}

// An edit's weight is divided among its items, less than proportionally, since any one finds it.
static void add_targets(GArray *targets, const IndexedSource *file, const Hunk *hunk) {
    const SiteFile *content = &file->content;
    if (hunk->action == HUNK_INSERT) {
        Target target = find_insertion_target(file, hunk);
        g_array_append_val(targets, target);
        return;
    }
    uint32_t first = site_file_count_items_before(content, hunk->first_line);
    uint32_t end = site_file_count_items_before(content, hunk->last_line);
    end += end < content->sizes.item_count && content->items[end].first_line <= hunk->last_line;
    uint32_t count = MIN(end - first, MAX_TARGETS_PER_HUNK);
    for (uint32_t i = 0; i < count; i++) {
        Target target = {file->first_item + first + (2 * i + 1) * (end - first) / (2 * count),
                         TOUCH_EDIT, powf((float)(end - first), 0.2f) / (float)count};
        g_array_append_val(targets, target);
    }
}

static GArray *list_targets(const SiteRequest *request) {
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(Target));
    for (uint32_t i = 0; i < request->request->hunk_count; i++) {
        const Hunk *hunk = &request->request->hunks[i];
        const IndexedSource *file = &request->index->files[hunk->file];
        if (file->content.sizes.item_count > 0) {
            add_targets(targets, file, hunk);
        }
    }
    return targets;
}

// Returns the sampled candidates, ascending, and fills their entries of `probabilities`, which has
// 1 for each target on entry.
static GArray *sample_candidates(float *probabilities, const SiteEvidence *evidence,
                                 Random *random) {
    uint32_t count = 0;
    g_autofree uint32_t *candidates = site_candidates_select(&count, evidence);
    GArray *sampled = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t rank = 0; rank < count; rank++) {
        float *probability = &probabilities[candidates[rank]];
        *probability = MAX(*probability, SAMPLING_SCALE / ((float)rank + SAMPLING_OFFSET));
        if (random_uniform(random, 0, 1) <= *probability) {
            g_array_append_val(sampled, candidates[rank]);
        }
    }
    if (sampled->len > 0) {
        site_candidates_sort((uint32_t *)sampled->data, sampled->len);
    }
    return sampled;
}

static void clear_example(void *pointer) {
    SiteExample *example = pointer;
    g_free(example->input);
    g_free(example->corrections);
    g_free(example->targets);
    g_free(example->weights);
}

// Adds no example if no target is among the candidates.
static void add_example(GArray *examples, const SiteRequest *request, const char *text,
                        Random *random) {
    g_autoptr(GArray) target_array = list_targets(request);
    const Target *targets = (const Target *)target_array->data;
    g_autofree float *probabilities = g_new0(float, request->index->item_count);
    for (guint i = 0; i < target_array->len; i++) {
        probabilities[targets[i].item] = 1;
    }
    g_autoptr(SiteEvidence) evidence = site_evidence_new(request->index, text);
    g_autoptr(GArray) sampled = sample_candidates(probabilities, evidence, random);
    const uint32_t *items = (const uint32_t *)sampled->data;
    SiteExample example = {site_input_new(evidence, items, sampled->len),
                           g_new(float, sampled->len), g_new(int32_t, target_array->len),
                           g_new(float, target_array->len), 0};
    for (guint row = 0; row < sampled->len; row++) {
        example.corrections[row] = -logf(probabilities[items[row]]);
        for (guint i = 0; i < target_array->len; i++) {
            if (targets[i].item == items[row]) {
                example.targets[example.target_count] =
                    (int32_t)(row * TOUCH_COUNT + targets[i].touch);
                example.weights[example.target_count++] =
                    targets[i].weight / (float)request->request->hunk_count;
            }
        }
    }
    if (example.target_count > 0) {
        g_array_append_val(examples, example);
    } else {
        clear_example(&example);
    }
}

typedef struct {
    const SiteCorpus *corpus;
    const Project *project;
    SiteExampleOptions options;
    GArray *examples;
    Status status;
    char *error;
} ProjectJob;

static Status add_request(void *state, const SiteRequest *request) {
    ProjectJob *job = state;
    Random random = wording_fork_random(job->options.random, request->request);
    add_example(job->examples, request, request->request->text, &random);
    if (random_uniform(&random, 0, 1) < job->options.variant_fraction) {
        Wording wording = WORDING_SUBJECT + random_below(&random, WORDING_NOISY);
        g_autofree char *text = wording_make_text(wording, job->corpus, request, &random);
        if (text && !g_str_equal(text, request->request->text)) {
            add_example(job->examples, request, text, &random);
        }
    }
    return STATUS_OK;
}

static Status add_generated_request(void *state, const SiteRequest *request) {
    ProjectJob *job = state;
    Random random = random_fork(job->options.random, g_str_hash(request->request->text));
    add_example(job->examples, request, request->request->text, &random);
    return STATUS_OK;
}

static Status add_generated_requests(void *state, const SiteRequest *request) {
    Random random = wording_fork_random(((ProjectJob *)state)->options.random, request->request);
    for (int i = 0; i < ADDITIONS_PER_SNAPSHOT; i++) {
        TRY(generated_addition_visit(request, &random, add_generated_request, state));
    }
    return STATUS_OK;
}

static Status build_project_examples(ProjectJob *job) {
    SiteExampleOptions options = job->options;
    TRY(project_visit_requests(job->project, options.split, options.max_requests, add_request,
                               job));
    uint32_t snapshot_count =
        (uint32_t)(options.addition_ratio * job->examples->len / ADDITIONS_PER_SNAPSHOT);
    return snapshot_count ? project_visit_requests(job->project, options.split, snapshot_count,
                                                   add_generated_requests, job)
                          : STATUS_OK;
}

static void run_job(const void *jobs, Chunk chunk) {
    ProjectJob *job = (ProjectJob *)jobs + chunk.index;
    job->status = build_project_examples(job);
    job->error = job->status == STATUS_OK ? NULL : g_strdup(error_get_message());
}

Status site_examples_build(GArray **out, const SiteCorpus *corpus, SiteExampleOptions options) {
    g_autofree ProjectJob *jobs = g_new(ProjectJob, corpus->count);
    for (uint32_t i = 0; i < corpus->count; i++) {
        jobs[i] = (ProjectJob){corpus, &corpus->projects[i], options,
                               .examples = g_array_new(FALSE, FALSE, sizeof(SiteExample))};
    }
    parallel_for(corpus->count, 1, run_job, jobs);
    *out = g_array_new(FALSE, FALSE, sizeof(SiteExample));
    g_array_set_clear_func(*out, clear_example);
    Status status = STATUS_OK;
    for (uint32_t i = 0; i < corpus->count; i++) {
        g_array_append_vals(*out, jobs[i].examples->data, jobs[i].examples->len);
        g_array_unref(jobs[i].examples);
        if (jobs[i].error) {
            error_set("%s", jobs[i].error);
            status = jobs[i].status;
            g_free(jobs[i].error);
        }
    }
    return status;
}
