#include "datasets/mining/corpus_miner.h"

#include "base/file.h"
#include "base/log.h"
#include "datasets/mining/corpus_config.h"
#include "datasets/mining/git.h"
#include "datasets/mining/miner.h"
#include "datasets/shards/dataset_parts.h"

static Status select_repositories(GPtrArray *repositories, const CorpusJob *job) {
    for (char *const *name = job->training_names; *name; name++) {
        bool is_known = false;
        for (guint i = 0; i < repositories->len; i++) {
            is_known |=
                g_str_equal(((const CorpusRepository *)repositories->pdata[i])->name, *name);
        }
        if (!is_known) {
            return error_input("%s: no repository is named '%s'", job->config_path, *name);
        }
    }
    for (guint i = repositories->len; i-- > 0;) {
        const CorpusRepository *repository = repositories->pdata[i];
        if (repository->role == CORPUS_TRAIN &&
            !g_strv_contains((const char *const *)job->training_names, repository->name)) {
            g_ptr_array_remove_index(repositories, i);
        }
    }
    return STATUS_OK;
}

static Status resolve_clone_revision(git_oid *commit_id, const CorpusRepository *repository,
                                     const CorpusJob *job) {
    g_autofree char *path = g_build_filename(job->clone_directory, repository->name, NULL);
    if (!file_exists(path)) {
        g_autofree char *quoted_url = g_shell_quote(*repository->url ? repository->url : "URL");
        g_autofree char *quoted_path = g_shell_quote(path);
        return error_input("git clone --bare -- %s %s", quoted_url, quoted_path);
    }
    g_autoptr(Repository) clone = NULL;
    g_autoptr(git_commit) commit = NULL;
    TRY(repository_open(&clone, path));
    TRY(repository_resolve_revision(&commit, clone, repository->settings.revision));
    *commit_id = *git_commit_id(commit);
    return STATUS_OK;
}

static Status resolve_revisions(git_oid *commit_ids, const GPtrArray *repositories,
                                const CorpusJob *job) {
    g_autoptr(GString) errors = g_string_new(NULL);
    for (guint i = 0; i < repositories->len; i++) {
        if (resolve_clone_revision(&commit_ids[i], repositories->pdata[i], job) != STATUS_OK) {
            g_string_append_printf(errors, "\n  %s", error_get_message());
        }
    }
    return errors->len == 0 ? STATUS_OK
                            : error_input("%s lacks clones or revisions of %s:%s",
                                          job->clone_directory, job->config_path, errors->str);
}

// Whether the dataset's dropped requests, and none of its kept ones, are in `known_requests`.
static bool has_same_duplicates(const DatasetParts *dataset, const DuplicateIndex *known_requests) {
    const json_t *dropped =
        json_object_get(json_object_get(dataset->manifest, "origin"), "duplicates");
    for (size_t i = 0; i < json_array_size(dropped); i++) {
        const char *commit = NULL;
        const char *change_hash = NULL;
        if (json_unpack(json_array_get(dropped, i), "[s, s]", &commit, &change_hash) != 0 ||
            !duplicate_index_find(known_requests, commit,
                                  g_ascii_strtoull(change_hash, NULL, 16))) {
            return false;
        }
    }
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        const DatasetSummary *summary = dataset_parts_get_summary(dataset, part);
        for (uint32_t i = 0; i < summary->request_count; i++) {
            if (duplicate_index_find(known_requests, summary->requests[i].commit,
                                     summary->requests[i].change_hash)) {
                return false;
            }
        }
    }
    return true;
}

static bool has_same_origin(const DatasetParts *dataset, const MiningSettings *settings,
                            const git_oid *commit_id) {
    const json_t *origin = json_object_get(dataset->manifest, "origin");
    g_autoptr(json_t) expected_settings = config_to_json(settings, mining_fields);
    return json_equal(json_object_get(origin, "settings"), expected_settings) &&
           g_strcmp0(json_string_value(json_object_get(origin, "commit")),
                     git_oid_tostr_s(commit_id)) == 0;
}

// A later run may be able to mine these commits.
static bool has_incomplete_commits(const DatasetParts *dataset) {
    int missing_count = 0;
    int unanswered_count = 0;
    json_unpack(dataset->manifest, "{s:{s:{s:{s:i, s:i}}}}", "origin", "verdicts", "commits",
                "missing_objects", &missing_count, "unanswered", &unanswered_count);
    return missing_count + unanswered_count > 0;
}

static Status update_dataset(DuplicateIndex *known_requests, const CorpusRepository *repository,
                             const git_oid *commit_id, const CorpusJob *job) {
    g_autofree char *directory = g_build_filename(job->output_directory, repository->name, NULL);
    g_auto(DatasetParts) dataset = {0};
    bool is_current = dataset_parts_open(&dataset, directory) == STATUS_OK &&
                      has_same_origin(&dataset, &repository->settings, commit_id) &&
                      !has_incomplete_commits(&dataset) &&
                      has_same_duplicates(&dataset, known_requests);
    if (!is_current) {
        g_autofree char *clone = g_build_filename(job->clone_directory, repository->name, NULL);
        dataset_parts_clear(&dataset);
        log_info("mining %s", clone);
        TRY(miner_build_dataset(clone, directory, &repository->settings, known_requests,
                                job->thread_count));
        TRY(dataset_parts_open(&dataset, directory));
    }
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        const DatasetSummary *summary = dataset_parts_get_summary(&dataset, part);
        for (uint32_t i = 0; i < summary->request_count; i++) {
            duplicate_index_add(known_requests, &summary->requests[i], repository->name);
        }
    }
    log_info("%s: %s: %u block requests, %u site requests", directory,
             is_current ? "up to date" : "mined",
             dataset_parts_get_summary(&dataset, PART_BLOCKS)->request_count,
             dataset_parts_get_summary(&dataset, PART_SITES)->request_count);
    return STATUS_OK;
}

Status corpus_miner_build_datasets(const CorpusJob *job) {
    g_autoptr(GPtrArray) repositories = NULL;
    TRY(corpus_config_load(&repositories, job->config_path, job->overrides));
    TRY(job->training_names ? select_repositories(repositories, job) : STATUS_OK);
    g_autofree git_oid *commit_ids = g_new(git_oid, repositories->len);
    TRY(resolve_revisions(commit_ids, repositories, job));
    g_autoptr(DuplicateIndex) known_requests = duplicate_index_new();
    for (guint i = 0; i < repositories->len; i++) {
        TRY(update_dataset(known_requests, repositories->pdata[i], &commit_ids[i], job));
    }
    return STATUS_OK;
}
