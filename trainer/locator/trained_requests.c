#include "trainer/locator/trained_requests.h"

#include "base/log.h"
#include "datasets/shards/more_data.h"
#include "models/common/model_file.h"
#include "trainer/run_directory.h"

#include <string.h>
#include <xxhash.h>

static uint64_t hash_text(uint64_t seed, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

// Sets `keys` to the uint64_t hashes that identify `request`.
static Status compute_keys(GArray **keys, Dataset *dataset, const Request *request) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, dataset, request->snapshot, 0));
    uint64_t commit = hash_text(0, request->commit);
    uint64_t key = hash_text(commit, request->id);
    *keys = g_array_append_val(g_array_new(FALSE, FALSE, sizeof key), key);
    uint64_t subject = XXH3_64bits_withSeed(request->text, strcspn(request->text, "\n"), commit);
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        key = hash_text(subject, design->blocks[request->relevant_blocks[i]].file);
        g_array_append_val(*keys, key);
    }
    return STATUS_OK;
}

Status trained_requests_add_dataset(RequestHashes *hashes, Dataset *dataset) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (summary->requests[i].split != SPLIT_TRAIN) {
            continue;
        }
        g_autoptr(GArray) keys = NULL;
        TRY(compute_keys(&keys, dataset, &summary->requests[i]));
        for (guint j = 0; j < keys->len; j++) {
            request_hashes_add(hashes, g_array_index(keys, uint64_t, j));
        }
    }
    return STATUS_OK;
}

// A model of 0.1.0 has no hashes, but its run's dataset may still be at its path.
static Status add_from_run_dataset(RequestHashes *hashes, const char *directory) {
    g_autofree char *data = NULL;
    g_autoptr(Dataset) dataset = NULL;
    bool is_open = run_directory_read_data_path(&data, directory) == STATUS_OK &&
                   dataset_open(&dataset, data) == STATUS_OK;
    g_autoptr(json_t) fingerprint =
        is_open ? run_directory_read_fingerprint(directory, dataset_get_summary(dataset)->hash)
                : NULL;
    if (!fingerprint) {
        return STATUS_OK;
    }
    hashes->is_complete = true;
    for (const char *const *key = (const char *[]){"ranker.start", "ranker.more_data", NULL}; *key;
         key++) {
        hashes->is_complete &= json_string_length(json_object_get(fingerprint, *key)) == 0;
    }
    TRY(folds_apply(dataset, folds_from_fingerprint(fingerprint)));
    return trained_requests_add_dataset(hashes, dataset);
}

// Returns the run directory of a model, or NULL for a built-in model or a file outside a run.
static char *find_run_directory(const char *model_path) {
    g_autoptr(GBytes) builtin = builtin_model_get_bytes(model_path);
    g_autofree char *file = model_file_resolve_path(model_path);
    g_autofree char *name = g_path_get_basename(file);
    g_autofree char *directory = g_path_get_dirname(file);
    g_autoptr(json_t) record = run_directory_read_record(directory);
    return !builtin && record && g_str_equal(name, MODEL_FILE_NAME) ? g_steal_pointer(&directory)
                                                                    : NULL;
}

// `hashes` must be new.
static Status read_from_model(RequestHashes *hashes, const char *model_path) {
    TRY(model_file_read_trained_requests(hashes, model_path));
    g_autofree char *directory = hashes->is_complete ? NULL : find_run_directory(model_path);
    return directory ? add_from_run_dataset(hashes, directory) : STATUS_OK;
}

Status trained_requests_collect(RequestHashes *hashes, Dataset *dataset,
                                const TrainSettings *settings) {
    const char *input_model = train_settings_get_input_model(settings);
    TRY(input_model ? read_from_model(hashes, input_model) : STATUS_OK);
    if (!train_settings_has_epochs(settings)) {
        return STATUS_OK;
    }
    bool is_cascade = settings->model_config.model == MODEL_FEATURE_RANKER;
    for (char **path = settings->more_data; is_cascade && *path; path++) {
        g_autoptr(Dataset) other_dataset = NULL;
        TRY(more_data_open(&other_dataset, dataset, *path, false));
        TRY(trained_requests_add_dataset(hashes, other_dataset));
    }
    return trained_requests_add_dataset(hashes, dataset);
}

static Status check_trained(bool *is_trained, const RequestHashes *hashes, Dataset *dataset,
                            const Request *request) {
    g_autoptr(GArray) keys = NULL;
    TRY(compute_keys(&keys, dataset, request));
    for (guint i = 0; i < keys->len; i++) {
        *is_trained |= request_hashes_contain(hashes, g_array_index(keys, uint64_t, i));
    }
    return STATUS_OK;
}

static Status exclude_from_split(Dataset *dataset, Split split, const RequestHashes *hashes,
                                 const char *model_path) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    uint32_t request_count = 0;
    uint32_t overlap_count = 0;
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (summary->requests[i].split != split) {
            continue;
        }
        request_count++;
        bool is_trained = false;
        TRY(check_trained(&is_trained, hashes, dataset, &summary->requests[i]));
        if (is_trained) {
            overlap_count++;
            dataset_set_request_split(dataset, i, split == SPLIT_TRAIN ? split : SPLIT_COUNT);
        }
    }
    if (overlap_count > 0 && overlap_count == request_count && split != SPLIT_TRAIN) {
        return error_input("%s was trained on all %u %s requests; choose other data or splits",
                           model_path, request_count, split_names[split]);
    }
    if (overlap_count > 0) {
        log_warning("%s was trained on %u of the %u %s requests; %s", model_path, overlap_count,
                    request_count, split_names[split],
                    split == SPLIT_TRAIN ? "their scores are not held out" : "they are not scored");
    }
    return STATUS_OK;
}

Status trained_requests_exclude(Dataset *const *datasets, const char *model_path, unsigned splits) {
    g_auto(RequestHashes) hashes = request_hashes_new();
    TRY(read_from_model(&hashes, model_path));
    if (!hashes.is_complete) {
        log_warning("%s, or a model that it fine-tuned, does not record its training requests, so "
                    "its overlap with this dataset is unknown",
                    model_path);
    }
    for (; *datasets; datasets++) {
        for (Split split = 0; split < SPLIT_COUNT; split++) {
            TRY(splits >> split & 1U ? exclude_from_split(*datasets, split, &hashes, model_path)
                                     : STATUS_OK);
        }
    }
    return STATUS_OK;
}
