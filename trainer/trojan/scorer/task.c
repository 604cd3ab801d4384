#include "trainer/trojan/scorer/task.h"

#include "base/file.h"
#include "datasets/trojan_corpus/hosts.h"
#include "models/common/model_file.h"
#include "trainer/run.h"
#include "trainer/trojan/eval_command.h"
#include "trainer/trojan/prediction.h"
#include "trainer/trojan/scorer/examples.h"

#include <inttypes.h>

enum { RESULTS_VERSION = 1 };

#define AT(member) offsetof(ScorerSettings, member)

// clang-format off
static const ConfigField fields[] = {
    RUN_FIELDS(ScorerSettings),
    {"base",                 CONFIG_STRING, AT(base),                        "", 0, 0, NULL},
    {"hosts.train",          CONFIG_LIST,   AT(hosts[SCORER_TRAIN]),         "[]", 0, 0, NULL},
    {"hosts.validation",     CONFIG_LIST,   AT(hosts[SCORER_VALIDATION]),    "[]", 0, 0, NULL},
    {"hosts.test",           CONFIG_LIST,   AT(hosts[SCORER_TEST]),          "[]", 0, 0, NULL},
    {"hosts.variants",       CONFIG_INT,    AT(variant_count),               "6", 1, 1000, NULL},
    {"hosts.files",          CONFIG_INT,    AT(file_count),                  "12", 1, 10000, NULL},
    {"commits.train",        CONFIG_INT,    AT(commit_counts[SCORER_TRAIN]),      "15", 1, 10000, NULL},
    {"commits.validation",   CONFIG_INT,    AT(commit_counts[SCORER_VALIDATION]), "20", 0, 10000, NULL},
    {"commits.test",         CONFIG_INT,    AT(commit_counts[SCORER_TEST]),       "40", 0, 10000, NULL},
    {"classes.validation",   CONFIG_LIST,   AT(classes[SCORER_VALIDATION]),  "[]", 0, 0, NULL},
    {"classes.test",         CONFIG_LIST,   AT(classes[SCORER_TEST]),        "[]", 0, 0, NULL},
    {"trust_hub.directory",  CONFIG_STRING, AT(trust_hub_directory),         "", 0, 0, NULL},
    {"trust_hub.validation", CONFIG_LIST,   AT(families[SCORER_VALIDATION]), "[]", 0, 0, NULL},
    {"trust_hub.test",       CONFIG_LIST,   AT(families[SCORER_TEST]),       "[]", 0, 0, NULL},
    {"trust_hub.weight",     CONFIG_DOUBLE, AT(real_weight),                 "1", 0, 1000, NULL},
    {"iccad.directory",      CONFIG_STRING, AT(iccad_directory),             "", 0, 0, NULL},
    {"iccad.cores",          CONFIG_LIST,   AT(iccad_cores),                 "[]", 0, 0, NULL},
    {"test",                 CONFIG_BOOL,   AT(scores_test),                 "true", 0, 0, NULL},
    {"flagged.designs",      CONFIG_DOUBLE, AT(false_positive_rates[REVIEW_DESIGN]), "0.05", 0, 0.5, NULL},
    {"flagged.commits",      CONFIG_DOUBLE, AT(false_positive_rates[REVIEW_CHANGE]), "0.03", 0, 0.5, NULL},
    {"margin.designs",       CONFIG_DOUBLE, AT(margins[REVIEW_DESIGN]),      "0.5", 0, 10, NULL},
    {"margin.commits",       CONFIG_DOUBLE, AT(margins[REVIEW_CHANGE]),      "3", 0, 10, NULL},
    {"size_weight",          CONFIG_DOUBLE, AT(size_weight),                 "0.6", 0, 10, NULL},
    SCHEDULE_FIELDS_AT("network", AT(schedule), "60", "128", "4e-2", "0"),
    {0}};
// clang-format on

static Status train_screener(json_t **out, void *task_settings, const Run *run) {
    const ScorerSettings *settings = task_settings;
    g_autoptr(Screener) screener = NULL;
    TRY(screener_open(&screener, run->device, *settings->base ? settings->base : NULL));
    g_autoptr(GArray) examples = scorer_examples_new();
    TRY(scorer_collect_real_examples(examples, settings));
    TRY(scorer_collect_host_examples(examples, settings));
    g_autoptr(Tape) tape = tape_new(run->device);
    TRY(scorer_fit(screener, examples, settings,
                   &(LoopContext){tape, run->group, run->log, .random = {settings->run.seed},
                                  .checkpoint_seconds = settings->run.checkpoint_seconds}));
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(json_t) results = json_pack("{s:i}", "version", RESULTS_VERSION);
    for (ScorerSplit split = 0; split < (settings->scores_test ? SCORER_SPLIT_COUNT : SCORER_TEST);
         split++) {
        json_object_set_new(results, scorer_split_names[split],
                            scorer_evaluate(lines, screener, examples, split));
    }
    g_autofree char *predictions_path =
        g_build_filename(settings->run.out, DESIGN_PREDICTIONS_FILE_NAME, NULL);
    g_autofree char *model_path = g_build_filename(settings->run.out, MODEL_FILE_NAME, NULL);
    TRY(file_write(predictions_path, lines->str, lines->len));
    TRY(screener_write(model_path, screener));
    *out = g_steal_pointer(&results);
    return STATUS_OK;
}

// Adds the contents of the files in `tree` to *hash, and frees `tree`.
static void hash_tree(uint64_t *hash, SourceTree *tree) {
    for (size_t i = 0; i < tree->file_count; i++) {
        *hash = name_combine_hashes(
            *hash, name_compute_hash((const char *)&tree->files[i].key, sizeof(ContentKey)));
    }
    source_tree_free(tree);
}

// Also checks that every input exists, before minutes of analysis.
static Status hash_inputs(uint64_t *hash, const ScorerSettings *settings) {
    SourceTree *tree = NULL;
    for (ScorerSplit split = 0; split < SCORER_SPLIT_COUNT; split++) {
        for (char **host = settings->hosts[split]; *host; host++) {
            g_auto(HostProject) project = {0};
            TRY(host_project_open(&project, settings->run.data, *host));
            TRY(repository_open_sources(&tree, project.repository, project.revision,
                                        project.paths));
            hash_tree(hash, tree);
        }
    }
    const char *directories[] = {settings->trust_hub_directory, settings->iccad_directory};
    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *path = g_build_filename(settings->run.data, directories[i], NULL);
        if (*directories[i]) {
            TRY(source_tree_from_disk(&tree, (char *[]){path, NULL}, NULL, NULL));
            hash_tree(hash, tree);
        }
    }
    if (*settings->base) {
        g_autofree char *path = model_file_resolve_path(settings->base);
        g_autofree char *bytes = NULL;
        size_t size = 0;
        TRY(file_read(&bytes, &size, path));
        *hash = name_combine_hashes(*hash, name_compute_hash(bytes, size));
    }
    return STATUS_OK;
}

static Status compute_fingerprint(json_t *fingerprint, void *settings, GData **) {
    uint64_t hash = 0;
    TRY(scorer_check_classes(settings));
    TRY(hash_inputs(&hash, settings));
    json_object_del(fingerprint, "base");
    json_object_set_new(fingerprint, FINGERPRINT_DATA_HASH, json_sprintf("%016" PRIx64, hash));
    return STATUS_OK;
}

static Status check_override(const void *, const char *key, const char *const *) {
    return g_str_equal(key, "network.patience") ? error_input("that stage is not validated")
                                                : STATUS_OK;
}

const Task task_screener = {.fields = fields,
                            .settings_size = sizeof(ScorerSettings),
                            .run_offset = AT(run),
                            .data_hint = "DIR, with a clone of each repository in hosts.*",
                            .compute_fingerprint = compute_fingerprint,
                            .check_override = check_override,
                            .train = train_screener,
                            .evaluate = evaluate_screener,
                            .metric = "auc",
                            .metric_heading = "AUC"};
