#include "datasets/mining/importer.h"

#include "base/log.h"
#include "datasets/mining/change_writer.h"
#include "datasets/mining/given_labels.h"
#include "datasets/mining/splits.h"
#include "datasets/shards/export.h"

#include <xxhash.h>

typedef struct {
    const ImportJob *job;
    GHashTable *config_trees;
    Repository *repository;
    Frontend *frontend;
    DatasetWriter *writer;
    ChangeWriter *change_writer;
    // The settings of the current line: the job's, then the line's own.
    MiningSettings settings;
    const ImportLine *settings_line;
    Layout *layout;
    MiningRules rules;
    // Adjacent lines often share a revision, so the last one's snapshots are kept.
    const ImportLine *revision_line;
    MinedCommit *revision;
    SourceTree *revision_sources;
    GHashTable *answer_lines; // "COMMIT IP" to the first ImportLine with that change
    json_t *sources;          // request id to the members that `export` adds to it
    uint32_t skipped_count;
} Importer;

static void clear_revision(Importer *importer) {
    importer->revision_line = NULL;
    g_clear_pointer(&importer->revision, mined_commit_free);
    g_clear_pointer(&importer->revision_sources, source_tree_free);
}

static void importer_clear(Importer *importer) {
    clear_revision(importer);
    g_clear_pointer(&importer->layout, layout_free);
    mining_settings_clear(&importer->settings);
    g_clear_pointer(&importer->change_writer, change_writer_free);
    g_clear_pointer(&importer->writer, dataset_writer_free);
    g_clear_pointer(&importer->repository, repository_close);
    frontend_free(importer->frontend);
    g_hash_table_unref(importer->config_trees);
    g_hash_table_unref(importer->answer_lines);
    json_decref(importer->sources);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Importer, importer_clear)

static bool are_members_equal(const json_t *a, const json_t *b) {
    return a == b || json_equal(a, b);
}

static Status load_settings(Importer *importer, const ImportLine *line) {
    if (importer->settings_line &&
        are_members_equal(importer->settings_line->settings, line->settings)) {
        return STATUS_OK;
    }
    clear_revision(importer);
    g_clear_pointer(&importer->layout, layout_free);
    mining_settings_clear(&importer->settings);
    TRY(config_load_with_options(&importer->settings, mining_fields, importer->job->config_path,
                                 importer->job->overrides,
                                 (ConfigOptions){.trees = importer->config_trees}));
    TRY(import_line_apply_settings(&importer->settings, line));
    TRY(layout_new(&importer->layout, &importer->settings));
    BlockKindMask kinds = 0;
    TRY(block_kinds_parse(&kinds, importer->settings.kinds));
    if (importer->settings_line && kinds != importer->rules.kinds) {
        return error_input(
            "the setting kinds differs from that of line %d; a dataset has one set of kinds",
            importer->settings_line->line_number);
    }
    importer->settings_line = line;
    importer->rules =
        (MiningRules){&importer->settings, importer->layout, NULL, importer->frontend, kinds};
    return STATUS_OK;
}

static bool is_change_kept(const IpChange *change) {
    return change->parts[PART_BLOCKS].filter_reason == FILTER_KEPT ||
           change->parts[PART_SITES].filter_reason == FILTER_KEPT;
}

static Status write_request(Importer *importer, const ImportLine *line, Request request,
                            const IpChange *change) {
    if (json_object_get(importer->sources, request.id)) {
        return error_input("the id '%s' is already that of another request", request.id);
    }
    char *key = g_strconcat(request.commit, " ", change->ip, NULL);
    const ImportLine *first_line = g_hash_table_lookup(importer->answer_lines, key);
    g_hash_table_insert(importer->answer_lines, key, (gpointer)(first_line ? first_line : line));
    if (first_line && first_line->split != line->split) {
        return error_input("line %d has the same %s in the %s split, so it would leak into %s",
                           first_line->line_number,
                           line->commit ? "commit and IP" : "request, revision and IP",
                           split_names[first_line->split], split_names[line->split]);
    }
    json_object_set_new(importer->sources, request.id,
                        json_pack("{s:s*, s:O*, s:O*}", "rev",
                                  line->commit ? NULL : git_oid_tostr_s(&importer->revision->id),
                                  "paths", line->paths, "settings", line->settings));
    g_autofree char *structured = line->structured ? json_to_string(line->structured) : NULL;
    request.text = line->text;
    request.split = line->split;
    request.structured = structured;
    return change_writer_add_change(importer->change_writer, request, change);
}

// The line's "blocks" replace the commit's relevant blocks, unless they are the same.
static Status apply_given_blocks(IpChange *change, const ImportLine *line) {
    ChangeLabels *labels = &change->parts[PART_BLOCKS];
    if (labels->filter_reason == FILTER_KEPT) {
        return given_labels_equal_blocks(labels, line->blocks)
                   ? STATUS_OK
                   : given_labels_set_blocks(labels, line->blocks);
    }
    return json_array_size(line->blocks) == 0
               ? STATUS_OK
               : error_input("the line has \"blocks\", but its commit has no relevant block: %s; "
                             "to keep them, give the commit's parent as \"rev\"",
                             filter_reason_get_description(labels->filter_reason));
}

static void skip_line(Importer *importer, const ImportLine *line, const MinedCommit *commit) {
    bool is_other_ip = line->ip && commit->changes->len > 0 && mined_commit_is_kept(commit);
    log_warning("%s:%d: skipped '%s': %s", importer->job->path, line->line_number, line->id,
                is_other_ip ? "the commit has no answer in that IP"
                            : filter_reason_get_description(commit->filter_reason));
    importer->skipped_count++;
}

static Status import_commit(Importer *importer, const ImportLine *line,
                            const git_commit *resolved) {
    g_autoptr(MinedCommit) commit =
        commit_mine(importer->repository, &importer->rules, git_commit_id(resolved));
    if (commit->filter_reason == FILTER_MISSING_OBJECTS ||
        commit->filter_reason == FILTER_UNREADABLE) {
        return error_input("cannot read commit %s: %s", line->commit,
                           commit->error_text
                               ? commit->error_text
                               : repository_get_missing_object_hint(importer->repository));
    }
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    for (guint i = 0; i < commit->changes->len; i++) {
        IpChange *change = &g_array_index(commit->changes, IpChange, i);
        if (is_change_kept(change) && (!line->ip || g_str_equal(line->ip, change->ip))) {
            g_ptr_array_add(changes, change);
        }
    }
    if (line->blocks && changes->len > 1) {
        return error_input("the commit changes %u IPs, so \"blocks\" requires \"ip\"",
                           changes->len);
    }
    TRY(line->blocks && changes->len == 1 ? apply_given_blocks(changes->pdata[0], line)
                                          : STATUS_OK);
    if (changes->len == 0 || !is_change_kept(changes->pdata[0])) {
        skip_line(importer, line, commit);
        return STATUS_OK;
    }
    g_autofree char *commit_id = g_strdup(git_oid_tostr_s(&commit->id));
    for (guint i = 0; i < changes->len; i++) {
        const IpChange *change = changes->pdata[i];
        g_autofree char *safe_ip = g_uri_escape_string(change->ip, NULL, FALSE);
        g_autofree char *id =
            changes->len > 1 ? g_strconcat(line->id, "-", safe_ip, NULL) : g_strdup(line->id);
        TRY(write_request(importer, line,
                          (Request){.id = id, .commit = commit_id, .time = commit->time}, change));
    }
    return STATUS_OK;
}

static Status import_revision(Importer *importer, const ImportLine *line,
                              const git_commit *resolved) {
    if (!importer->revision_line ||
        !git_oid_equal(&importer->revision->id, git_commit_id(resolved)) ||
        !are_members_equal(importer->revision_line->paths, line->paths)) {
        clear_revision(importer);
        importer->revision = mined_commit_new(git_commit_id(resolved));
        TRY(given_labels_read_snapshots(&importer->revision_sources,
                                        mined_commit_add_change(importer->revision, LAYOUT_TOP_IP),
                                        importer->repository, &importer->rules, line));
        importer->revision_line = line;
    }
    IpChange *change = &g_array_index(importer->revision->changes, IpChange, 0);
    g_set_str(&change->ip, line->ip ? line->ip : LAYOUT_TOP_IP);
    json_t *hunks = line->hunks ? line->hunks : line->blocks;
    TRY(given_labels_set_blocks(&change->parts[PART_BLOCKS], line->blocks));
    TRY(given_labels_set_hunks(change, importer->revision_sources,
                               importer->settings.sites ? hunks : NULL));
    if (!is_change_kept(change)) {
        return error_input("the line has only \"hunks\", which requires sites=true");
    }
    // Requests with equal commits count as one change, so those of one revision differ by their
    // text.
    g_autofree char *change_id =
        g_strdup_printf("%s+%016" G_GINT64_MODIFIER "x", git_oid_tostr_s(git_commit_id(resolved)),
                        (guint64)XXH3_64bits(line->text, strlen(line->text)));
    return write_request(
        importer, line,
        (Request){.id = line->id, .commit = change_id, .time = git_commit_time(resolved)}, change);
}

static Status import_line(Importer *importer, const ImportLine *line) {
    g_autoptr(git_commit) commit = NULL;
    TRY(load_settings(importer, line));
    TRY(repository_resolve_revision(&commit, importer->repository,
                                    line->commit ? line->commit : line->revision));
    return line->commit ? import_commit(importer, line, commit)
                        : import_revision(importer, line, commit);
}

static Status prefix_error(Status status, const ImportJob *job, const ImportLine *line) {
    if (status != STATUS_OK) {
        error_set("%s:%d: %s", job->path, line->line_number, error_get_message());
    }
    return status;
}

static Status commit_dataset(Importer *importer, const MiningSettings *settings) {
    uint32_t counts[PART_COUNT] = {0};
    dataset_writer_get_requests(&counts[PART_BLOCKS], importer->writer, PART_BLOCKS);
    Request *site_requests =
        dataset_writer_get_requests(&counts[PART_SITES], importer->writer, PART_SITES);
    if (counts[PART_BLOCKS] + counts[PART_SITES] == 0) {
        return error_input("%s: no line has an answer, so nothing was written",
                           importer->job->path);
    }
    counts[PART_SITES] -= splits_omit_leaked_requests(site_requests, counts[PART_SITES]);
    log_info("imported %u block requests and %u site requests; skipped %u lines",
             counts[PART_BLOCKS], counts[PART_SITES], importer->skipped_count);
    g_autoptr(json_t) origin =
        json_pack("{s:o, s:O}", "settings", config_to_json(settings, mining_fields), "imported",
                  importer->sources);
    return dataset_writer_commit(importer->writer, origin);
}

static Status check_overrides(char *const *overrides) {
    for (; *overrides; overrides++) {
        g_autofree char *key = g_strndup(*overrides, strcspn(*overrides, "="));
        if (!g_strv_contains(export_label_settings, key) && !g_str_equal(key, "shard_mb")) {
            return error_input("override '%s' has no effect on import: each line has its own "
                               "request, revision and split",
                               *overrides);
        }
    }
    return STATUS_OK;
}

Status importer_build_dataset(const ImportJob *job) {
    g_autoptr(GArray) lines = NULL;
    g_auto(Importer) importer = {
        job, config_trees_new(), .frontend = frontend_new(&(FrontendOptions){.thread_count = 1}),
        .answer_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .sources = json_object()};
    g_auto(MiningSettings) settings = {0};
    TRY(config_load_with_options(&settings, mining_fields, job->config_path, job->overrides,
                                 (ConfigOptions){.trees = importer.config_trees}));
    TRY(check_overrides(job->overrides));
    TRY(import_lines_read(&lines, job->path));
    const ImportLine *first_line = &g_array_index(lines, ImportLine, 0);
    TRY(prefix_error(load_settings(&importer, first_line), job, first_line));
    TRY(repository_open(&importer.repository, job->repository_path));
    TRY(dataset_writer_open(&importer.writer, job->output_directory, importer.rules.kinds,
                            (size_t)settings.shard_mb << 20));
    importer.change_writer = change_writer_new(importer.writer, importer.repository);
    Progress progress = progress_start("importing", 0, lines->len);
    for (guint i = 0; i < lines->len; i++) {
        TRY(prefix_error(import_line(&importer, first_line + i), job, first_line + i));
        progress_update(&progress, i + 1, NULL);
    }
    progress_finish(&progress);
    return commit_dataset(&importer, &settings);
}
