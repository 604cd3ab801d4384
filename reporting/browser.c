// Builds the JSON data for the HTML report's browser of hits and misses, which page.js renders.
#include "base/file.h"
#include "base/log.h"
#include "reporting/locator.h"

#include <string.h>

enum {
    MAX_MODELS = 8,
    MAX_REQUESTS = 2000,
    TOP_K = 5,
    MAX_EXCERPT_LINES = 40,
    MAX_EXCERPT_BYTES = 4000
};

// The first run of a group.
typedef struct {
    const char *label;
    json_t *ranks;      // maps request ID to its line of ranks.jsonl
    json_t *top_blocks; // maps request ID to the names of its TOP_K blocks
} BrowserModel;

typedef struct {
    Dataset *dataset;
    BrowserModel models[MAX_MODELS];
    guint model_count;
    json_t *texts; // keyed by text ID, so that blocks shared by snapshots are stored once
} Browser;

static void browser_clear(Browser *browser) {
    g_clear_pointer(&browser->dataset, dataset_close);
    for (guint i = 0; i < MAX_MODELS; i++) {
        json_decref(browser->models[i].ranks);
        json_decref(browser->models[i].top_blocks);
    }
    json_decref(browser->texts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Browser, browser_clear)

static char *make_trec_path(const ReportRun *run, Split split) {
    return g_strdup_printf("%s/%s.run", run->directory, split_names[split]);
}

// Returns the dataset path in run.json, or NULL. Runs without TREC files (removed for publication)
// are skipped.
static const char *find_dataset_path(const DatasetScores *dataset_scores) {
    for (guint i = 0; i < dataset_scores->groups->len * SPLIT_COUNT; i++) {
        const RunGroup *group = dataset_scores->groups->pdata[i / SPLIT_COUNT];
        const ReportRun *run = group->runs->pdata[0];
        g_autofree char *trec_path = make_trec_path(run, i % SPLIT_COUNT);
        const char *data_path = report_get_string(run->record, "data", "");
        if (file_exists(trec_path) && file_exists(data_path)) {
            return data_path;
        }
    }
    return NULL;
}

// `browser->dataset` stays NULL unless the hash of `path` matches the runs' data hash.
static Status open_dataset(Browser *browser, const DatasetScores *dataset_scores,
                           const char *path) {
    TRY(dataset_open(&browser->dataset, path));
    const RunGroup *group = dataset_scores->groups->pdata[0];
    if (!g_str_equal(dataset_get_summary(browser->dataset)->hash, group->data_hash)) {
        g_clear_pointer(&browser->dataset, dataset_close);
        return error_input(
            "%s is not the dataset that the runs were evaluated on (expected data hash %s)", path,
            group->data_hash);
    }
    return STATUS_OK;
}

// Each line is "REQUEST Q0 BLOCK RANK SCORE rtlens"; a request's lines are in rank order.
static Status read_top_blocks(json_t *top_blocks, const char *path) {
    g_autofree char *text = NULL;
    TRY(file_read(&text, NULL, path));
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *id = strsep(&line, " ");
        strsep(&line, " ");
        const char *block = strsep(&line, " ");
        if (!json_object_get(top_blocks, id)) {
            json_object_set_new(top_blocks, id, json_array());
        }
        if (block && json_array_size(json_object_get(top_blocks, id)) < TOP_K) {
            json_array_append_new(json_object_get(top_blocks, id), json_make_string(block));
        }
    }
    return STATUS_OK;
}

static Status add_model(Browser *browser, const RunGroup *group) {
    const ReportRun *run = group->runs->pdata[0];
    g_autoptr(json_t) lines = NULL;
    TRY(scores_read_ranks(&lines, run));
    if (json_array_size(lines) == 0) {
        return STATUS_OK;
    }
    BrowserModel *model = &browser->models[browser->model_count++];
    *model = (BrowserModel){group->label, json_object(), json_object()};
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_t *line = json_array_get(lines, i);
        json_object_set(model->ranks, report_get_string(line, "id", ""), line);
    }
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        g_autofree char *path = make_trec_path(run, split);
        TRY(file_exists(path) ? read_top_blocks(model->top_blocks, path) : STATUS_OK);
    }
    return STATUS_OK;
}

static json_t *make_excerpt(const char *text) {
    size_t length = 0;
    for (int line_count = 0;
         text[length] && length < MAX_EXCERPT_BYTES && line_count < MAX_EXCERPT_LINES; length++) {
        line_count += text[length] == '\n';
    }
    g_autofree char *excerpt =
        g_strdup_printf("%.*s%s", (int)length, text, text[length] ? "…" : "");
    return json_make_string(excerpt);
}

static Status add_block(json_t *blocks, Browser *browser, Design *design, uint32_t index) {
    const Block *block = &design->blocks[index];
    g_autofree char *key = g_strdup_printf("%u", index);
    g_autofree char *text_key = g_strdup_printf("%u", block->text_id);
    if (!json_object_get(browser->texts, text_key)) {
        const char *text = NULL;
        TRY(dataset_read_text(&text, design, browser->dataset, block->text_id));
        json_object_set_new(browser->texts, text_key, make_excerpt(text));
    }
    json_object_set_new(blocks, key,
                        json_pack("[o, I, s, I]", json_make_string(block->file),
                                  (json_int_t)block->first_line, block_kind_names[block->kind],
                                  (json_int_t)block->text_id));
    return STATUS_OK;
}

static json_t *index_blocks(const Design *design, uint32_t snapshot) {
    json_t *indices = json_object();
    for (uint32_t i = 0; i < design->block_count; i++) {
        g_autofree char *name = dataset_format_block_name(snapshot, i);
        json_object_set_new(indices, name, json_integer(i));
    }
    return indices;
}

// {"id", "ip", "text", "candidates", "answers": [INDEX],
//  "blocks": {INDEX: [file, line, kind, text]},
//  "models": [null or {"split", "ranks": {RANKER: [each answer's]}, "router", "top": [INDEX]}]}
static Status describe_request(json_t *entry, Browser *browser, const Request *request) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, browser->dataset, request->snapshot, 0));
    json_t *relevant_blocks = json_array();
    json_t *blocks = json_object();
    json_t *models = json_array();
    json_object_update_new(entry, json_pack("{s:o, s:o, s:o, s:I, s:o, s:o, s:o}", "id",
                                            json_make_string(request->id), "ip",
                                            json_make_string(request->ip), "text",
                                            json_make_string(request->text), "candidates",
                                            (json_int_t)design->block_count, "answers",
                                            relevant_blocks, "blocks", blocks, "models", models));
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        json_array_append_new(relevant_blocks, json_integer(request->relevant_blocks[i]));
        TRY(add_block(blocks, browser, design, request->relevant_blocks[i]));
    }
    g_autoptr(json_t) indices = index_blocks(design, request->snapshot);
    for (guint i = 0; i < browser->model_count; i++) {
        const json_t *line = json_object_get(browser->models[i].ranks, request->id);
        const json_t *names = json_object_get(browser->models[i].top_blocks, request->id);
        g_autoptr(json_t) top_blocks = json_array();
        for (size_t rank = 0; rank < json_array_size(names); rank++) {
            json_t *index =
                json_object_get(indices, json_string_value(json_array_get(names, rank)));
            if (!index) {
                return error_input("%s ranks a block that is not in the snapshot of request %s",
                                   browser->models[i].label, request->id);
            }
            json_array_append(top_blocks, index);
            TRY(add_block(blocks, browser, design, json_integer_value(index)));
        }
        json_array_append_new(models,
                              line ? json_pack("{s:O, s:O, s:O*, s:O}", "split",
                                               json_object_get(line, "split"), "ranks",
                                               json_object_get(line, "ranks"), "router",
                                               json_object_get(line, "router"), "top", top_blocks)
                                   : json_null());
    }
    return STATUS_OK;
}

// Appends requests newest first. `*total_count` also counts those beyond MAX_REQUESTS.
static Status describe_requests(json_t *requests, guint *total_count, Browser *browser) {
    const DatasetSummary *summary = dataset_get_summary(browser->dataset);
    for (uint32_t i = summary->request_count; i-- > 0;) {
        bool is_ranked = false;
        for (guint model = 0; model < browser->model_count; model++) {
            is_ranked |=
                json_object_get(browser->models[model].ranks, summary->requests[i].id) != NULL;
        }
        if (is_ranked && ++*total_count <= MAX_REQUESTS) {
            json_t *entry = json_object();
            json_array_append_new(requests, entry);
            TRY(describe_request(entry, browser, &summary->requests[i]));
        }
    }
    return STATUS_OK;
}

// Escapes every "<", so that the JSON cannot close the script element or open a comment.
static char *make_script_element(const json_t *data) {
    g_autofree char *text = json_to_string(data);
    g_auto(GStrv) parts = g_strsplit(text, "<", -1);
    g_autofree char *escaped = g_strjoinv("\\u003c", parts);
    return g_strconcat("<div class=\"browser\"><noscript>The browser needs JavaScript.</noscript>"
                       "<script type=\"application/json\">",
                       escaped, "</script></div>\n", NULL);
}

static double get_group_sort_key(const DatasetScores *dataset_scores, const RunGroup *group) {
    double mrr = -1; // on the group's last split
    for (guint i = 0; i < dataset_scores->scores->len; i++) {
        const RankerScores *scores = dataset_scores->scores->pdata[i];
        if (scores->group == group && g_str_equal(scores->ranker, "model")) {
            mrr = scores->means[METRIC_MRR].value;
        }
    }
    return group->is_anonymized ? mrr - 2 : mrr;
}

static int compare_groups(const void *left, const void *right, void *dataset_scores) {
    double difference =
        get_group_sort_key(dataset_scores, left) - get_group_sort_key(dataset_scores, right);
    return (difference < 0) - (difference > 0);
}

Status report_add_browser(bool *is_data_used, Document *document,
                          const DatasetScores *dataset_scores, const char *data_path) {
    g_auto(Browser) browser = {.texts = json_object()};
    *is_data_used |= data_path && open_dataset(&browser, dataset_scores, data_path) == STATUS_OK;
    if (!browser.dataset && find_dataset_path(dataset_scores) &&
        open_dataset(&browser, dataset_scores, find_dataset_path(dataset_scores)) != STATUS_OK) {
        log_warning("%s; the page will not show its requests", error_get_message());
    }
    g_autoptr(GPtrArray) groups = g_ptr_array_copy(dataset_scores->groups, NULL, NULL);
    g_ptr_array_sort_values_with_data(groups, compare_groups, (void *)dataset_scores);
    for (guint i = 0; browser.dataset && i < groups->len && browser.model_count < MAX_MODELS; i++) {
        TRY(add_model(&browser, groups->pdata[i]));
    }
    if (browser.model_count == 0) {
        return STATUS_OK;
    }
    g_autoptr(json_t) content =
        json_pack("{s:[], s:[], s:O}", "models", "requests", "texts", browser.texts);
    for (guint i = 0; i < browser.model_count; i++) {
        json_array_append_new(json_object_get(content, "models"),
                              json_make_string(browser.models[i].label));
    }
    guint total_count = 0;
    TRY(describe_requests(json_object_get(content, "requests"), &total_count, &browser));
    document_add_section(document, "Hits and misses on %s", dataset_scores->name);
    document_add_paragraph(document,
                           "Each request as a model's lowest seed ranked it. This page holds "
                           "the requests' text and parts of their RTL.");
    if (total_count > MAX_REQUESTS || groups->len > MAX_MODELS) {
        document_add_paragraph(document,
                               "It shows at most the best %d models and the newest %d requests.",
                               MAX_MODELS, MAX_REQUESTS);
    }
    document_add_raw_html(document, make_script_element(content));
    return STATUS_OK;
}
