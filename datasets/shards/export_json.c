// Exports requests as JSON Lines that hold all that `rtlens import` needs to rebuild them.
#include "datasets/shards/dataset_parts.h"
#include "datasets/shards/export.h"

const char *const export_label_settings[] = {"paths", "exclude",        "skip",        "aliases",
                                             "kinds", "min_candidates", "max_answers", "hunks",
                                             "sites", "max_hunks",      NULL};

typedef struct {
    FILE *stream;
    DatasetParts dataset;
    json_t *settings; // those of export_label_settings that differ from their defaults
} JsonExport;

static void json_export_clear(JsonExport *exporter) {
    dataset_parts_clear(&exporter->dataset);
    json_decref(exporter->settings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JsonExport, json_export_clear)

static Status add_blocks(json_t *blocks, Dataset *dataset, const Request *request) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, dataset, request->snapshot, 0));
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        json_array_append_new(blocks, block_to_json(&design->blocks[request->relevant_blocks[i]]));
    }
    return STATUS_OK;
}

static Status add_hunks(json_t *hunks, Dataset *dataset, const Request *request) {
    g_autoptr(Design) owner = design_new();
    const SnapshotFile *files = NULL;
    uint32_t file_count = 0;
    TRY(dataset_read_files(&files, &file_count, owner, dataset, request->snapshot));
    for (const Hunk *hunk = request->hunks; hunk < request->hunks + request->hunk_count; hunk++) {
        json_array_append_new(hunks, json_pack("{s:o, s:I, s:I, s:s, s:I}", "file",
                                               json_make_string(files[hunk->file].path),
                                               "first_line", (json_int_t)hunk->first_line,
                                               "last_line", (json_int_t)hunk->last_line, "action",
                                               hunk_action_names[hunk->action], "added_line_count",
                                               (json_int_t)hunk->added_line_count));
    }
    return STATUS_OK;
}

// An imported request may have a revision instead of a commit, and settings of its own.
static void add_source(json_t *line, const JsonExport *exporter, const char *id) {
    const json_t *origin = json_object_get(exporter->dataset.manifest, "origin");
    json_t *source = json_object_get(json_object_get(origin, "imported"), id);
    g_autoptr(json_t) settings = json_copy(exporter->settings);
    json_object_update(settings, json_object_get(source, "settings"));
    json_object_update(line, source);
    if (json_object_get(source, "rev")) {
        json_object_del(line, "commit");
    }
    if (json_object_size(settings) > 0) {
        json_object_set(line, "settings", settings);
    }
}

// One of the two may be NULL.
static Status print_request(const JsonExport *exporter, const Request *block_request,
                            const Request *site_request) {
    const Request *request = block_request ? block_request : site_request;
    json_t *blocks = json_array();
    json_t *hunks = site_request ? json_array() : NULL;
    g_autoptr(json_t) line =
        json_pack("{s:o, s:o, s:o, s:s, s:o, s:o, s:o*}", "id", json_make_string(request->id),
                  "commit", json_make_string(request->commit), "ip", json_make_string(request->ip),
                  "split", split_names[request->split], "request", json_make_string(request->text),
                  "blocks", blocks, "hunks", hunks);
    TRY(block_request ? add_blocks(blocks, exporter->dataset.parts[PART_BLOCKS], block_request)
                      : STATUS_OK);
    TRY(site_request ? add_hunks(hunks, exporter->dataset.parts[PART_SITES], site_request)
                     : STATUS_OK);
    if (request->structured) {
        json_object_set_new(line, "structured", json_loads(request->structured, 0, NULL));
    }
    add_source(line, exporter, request->id);
    json_print_line(exporter->stream, line);
    return STATUS_OK;
}

// Merges the two parts' requests, keeping the order of each.
static Status print_requests(const JsonExport *exporter, DatasetPart part, Split split) {
    const DatasetSummary *blocks = dataset_parts_get_summary(&exporter->dataset, PART_BLOCKS);
    const DatasetSummary *sites = dataset_parts_get_summary(&exporter->dataset, PART_SITES);
    g_autoptr(GHashTable) site_ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < sites->request_count; i++) {
        g_hash_table_add(site_ids, (gpointer)sites->requests[i].id);
    }
    for (uint32_t i = 0, j = 0; i < blocks->request_count || j < sites->request_count;) {
        const Request *block = i < blocks->request_count ? &blocks->requests[i] : NULL;
        const Request *site = j < sites->request_count ? &sites->requests[j] : NULL;
        if (block && site && !g_str_equal(block->id, site->id)) {
            *(g_hash_table_contains(site_ids, block->id) ? &block : &site) = NULL;
        }
        i += block != NULL;
        j += site != NULL;
        const Request *request = part == PART_SITES || (part == PART_COUNT && site) ? site : block;
        if (request && (split == SPLIT_COUNT || request->split == split)) {
            TRY(print_request(exporter, block, site));
        }
    }
    return STATUS_OK;
}

Status export_json(FILE *stream, const char *directory, DatasetPart part, Split split,
                   const json_t *default_settings) {
    g_auto(JsonExport) exporter = {stream, .settings = json_object()};
    TRY(dataset_parts_open(&exporter.dataset, directory));
    if (part == PART_SITES && !exporter.dataset.parts[PART_SITES]) {
        TRY(dataset_open_sites(&exporter.dataset.parts[PART_SITES],
                               directory)); // reports the cause
    }
    const json_t *settings =
        json_object_get(json_object_get(exporter.dataset.manifest, "origin"), "settings");
    for (const char *const *key = export_label_settings; *key; key++) {
        json_t *value = json_object_get(settings, *key);
        if (value && !json_equal(value, json_object_get(default_settings, *key))) {
            json_object_set(exporter.settings, *key, value);
        }
    }
    return print_requests(&exporter, part, split);
}
