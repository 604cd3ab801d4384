#include "datasets/shards/dataset.h"

#include "datasets/shards/dataset_state.h"
#include "datasets/shards/manifest.h"

const char *const split_names[] = {"train", "validation", "test", NULL};
const char *const hunk_action_names[] = {"edit", "insert", NULL};

static Status report_corrupt(const TableFile *file, const char *item_name, uint32_t index) {
    return error_input("%s: %s %u is corrupt", table_file_get_path(file), item_name, index);
}

// Like table_file_read_row, but `owner` or the cache owns the memory.
static Status read_row(void *values, uint32_t *count, Design *owner, TableFile *file, Table table,
                       uint32_t row) {
    g_assert(values);
    void *memory = (void *)table_file_find_cached_row(file, table, row);
    if (!memory) {
        TRY(table_file_read_row(&memory, count, file, table, row));
        design_adopt_memory(owner, memory);
    } else if (count) {
        *count = table_file_get_row_length(file, table, row);
    }
    memcpy(values, &memory, sizeof memory);
    return STATUS_OK;
}

static Status open_verified_file(TableFile **out, const Dataset *dataset, const char *name,
                                 TableSet set) {
    g_autofree char *path = NULL;
    TRY(manifest_verify_file(&path, dataset->directory, name));
    return table_file_open(out, path, set);
}

static Status open_shard(Dataset *dataset, const char *name) {
    g_autofree char *stem = manifest_format_shard_stem(dataset->part, dataset->shards->len);
    if (!name || !g_str_has_prefix(name, stem)) {
        return error_input(
            "%s/" MANIFEST_NAME ": shards[%u] is '%s'; expected a name that starts with %s",
            dataset->directory, dataset->shards->len, name ? name : "(not a string)", stem);
    }
    Shard shard = {0};
    TRY(open_verified_file(&shard.file, dataset, name, TABLE_SET_SHARD));
    for (Table table = 0; table < TABLE_REQUESTS; table++) {
        shard.first_ids[table] = dataset->row_counts[table];
        dataset->row_counts[table] += table_file_get_row_count(shard.file, table);
    }
    g_array_append_val(dataset->shards, shard);
    if (dataset->row_counts[TABLE_DFG_NODES] != dataset->row_counts[TABLE_DFG_EDGES] ||
        dataset->row_counts[TABLE_BLOCKS] != dataset->row_counts[TABLE_DTG_EDGES] ||
        (dataset->part == PART_SITES &&
         dataset->row_counts[TABLE_BLOCKS] != dataset->row_counts[TABLE_FILES])) {
        return error_input(
            "%s: row counts differ; expected equal counts in 'dfg_nodes' and 'dfg_edges', "
            "and in 'blocks', 'dtg_edges' and 'files'",
            table_file_get_path(shard.file));
    }
    return STATUS_OK;
}

// Finds the shard that holds row `id` of the whole dataset, and the row's index there.
static Status find_shard(const Shard **shard, uint32_t *row, const Dataset *dataset, Table table,
                         uint32_t id) {
    if (id >= dataset->row_counts[table]) {
        return error_input("%s: id %u is out of range; expected less than %u", dataset->directory,
                           id, dataset->row_counts[table]);
    }
    const Shard *shards = (const Shard *)dataset->shards->data;
    uint32_t low = 0;
    for (uint32_t high = dataset->shards->len; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(shards[middle].first_ids[table] <= id ? &low : &high) = middle;
    }
    *shard = &shards[low];
    *row = id - shards[low].first_ids[table];
    return STATUS_OK;
}

static Status find_row(TableFile **file, uint32_t *row, const Dataset *dataset, Table table,
                       uint32_t id) {
    const Shard *shard = NULL;
    TRY(find_shard(&shard, row, dataset, table, id));
    *file = shard->file;
    return STATUS_OK;
}

static bool are_relevant_blocks_valid(const Request *request, uint32_t block_count) {
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        if (request->relevant_blocks[i] >= block_count ||
            (i > 0 && request->relevant_blocks[i] <= request->relevant_blocks[i - 1])) {
            return false;
        }
    }
    return true;
}

static bool are_hunks_valid(const Request *request, uint32_t file_count) {
    for (uint32_t i = 0; i < request->hunk_count; i++) {
        const Hunk *hunk = &request->hunks[i];
        bool is_valid = hunk->action == HUNK_INSERT
                            ? hunk->last_line == (uint64_t)hunk->first_line + 1
                            : hunk->action == HUNK_EDIT && hunk->first_line >= 1 &&
                                  hunk->first_line <= hunk->last_line;
        if (!is_valid || hunk->file >= file_count) {
            return false;
        }
    }
    return request->hunk_count > 0;
}

static bool are_labels_valid(const Request *request, const Dataset *dataset) {
    TableFile *shard = NULL;
    uint32_t row = 0;
    return find_row(&shard, &row, dataset, TABLE_BLOCKS, request->snapshot) == STATUS_OK &&
           are_relevant_blocks_valid(request,
                                     table_file_get_row_length(shard, TABLE_BLOCKS, row)) &&
           (dataset->part == PART_SITES
                ? are_hunks_valid(request, table_file_get_row_length(shard, TABLE_FILES, row))
                : request->relevant_count > 0);
}

static Status read_optional_rows(Request *request, Design *owner, TableFile *file, uint32_t row) {
    if (table_file_get_row_count(file, TABLE_REQUEST_STRUCTURES) > 0) {
        TRY(read_row(&request->structured, NULL, owner, file, TABLE_REQUEST_STRUCTURES, row));
    }
    if (table_file_get_row_count(file, TABLE_REQUEST_HUNKS) > 0) {
        TRY(read_row(&request->hunks, &request->hunk_count, owner, file, TABLE_REQUEST_HUNKS, row));
    }
    if (table_file_get_row_count(file, TABLE_REQUEST_CHANGE_HASHES) > 0) {
        g_autofree uint64_t *hashes = NULL;
        uint32_t count = 0;
        TRY(table_file_read_row(&hashes, &count, file, TABLE_REQUEST_CHANGE_HASHES, row));
        request->change_hash = count == 1 ? hashes[0] : 0;
    }
    return STATUS_OK;
}

static Status read_request(Request *request, Dataset *dataset, TableFile *file, uint32_t row) {
    Design *owner = dataset->owner;
    g_autofree StoredRequest *stored = NULL;
    uint32_t count = 0;
    TRY(table_file_read_row(&stored, &count, file, TABLE_REQUESTS, row));
    if (count != 1 || stored->split >= SPLIT_COUNT) {
        return report_corrupt(file, "request", row);
    }
    *request =
        (Request){.time = stored->time, .split = stored->split, .snapshot = stored->snapshot};
    TRY(read_row(&request->id, NULL, owner, file, TABLE_REQUEST_IDS, row));
    TRY(read_row(&request->commit, NULL, owner, file, TABLE_REQUEST_COMMITS, row));
    TRY(read_row(&request->ip, NULL, owner, file, TABLE_REQUEST_IPS, row));
    TRY(read_row(&request->text, NULL, owner, file, TABLE_REQUEST_TEXTS, row));
    TRY(read_row(&request->relevant_blocks, &request->relevant_count, owner, file,
                 TABLE_REQUEST_RELEVANT_BLOCKS, row));
    TRY(read_optional_rows(request, owner, file, row));
    if (!g_utf8_validate(request->text, -1, NULL) || !are_labels_valid(request, dataset)) {
        return report_corrupt(file, "request", row);
    }
    return STATUS_OK;
}

static Status read_requests(Dataset *dataset, const char *name) {
    g_autoptr(TableFile) file = NULL;
    TRY(open_verified_file(&file, dataset, name, TABLE_SET_REQUESTS));
    uint32_t request_count = table_file_get_row_count(file, TABLE_REQUESTS);
    for (Table table = TABLE_REQUESTS; table < TABLE_COUNT; table++) {
        uint32_t row_count = table_file_get_row_count(file, table);
        if (row_count != request_count && !(table_is_optional(table) && row_count == 0)) {
            return error_input("%s: a request table has %u rows; expected %u",
                               table_file_get_path(file), row_count, request_count);
        }
    }
    Request *requests = design_adopt_memory(dataset->owner, g_new0(Request, request_count));
    for (uint32_t row = 0; row < request_count; row++) {
        TRY(read_request(&requests[row], dataset, file, row));
    }
    dataset->summary.requests = requests;
    dataset->summary.request_count = request_count;
    return STATUS_OK;
}

static Status read_kinds(BlockKindMask *kinds, const json_t *names) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_strv_builder_add(builder, name ? name : "");
    }
    g_auto(GStrv) list = g_strv_builder_end(builder);
    return block_kinds_parse(kinds, list);
}

static Status open_part(Dataset **out, const char *directory, DatasetPart part) {
    g_autoptr(Dataset) dataset = g_new0(Dataset, 1);
    dataset->part = part;
    dataset->directory = g_strdup(directory);
    dataset->shards = g_array_new(FALSE, FALSE, sizeof(Shard));
    dataset->owner = design_new();
    TRY(manifest_read(&dataset->manifest, directory));
    json_int_t version = json_integer_value(json_object_get(dataset->manifest, "version"));
    if (version < 1 || version > DATASET_VERSION) {
        return error_input("%s: the dataset version is %" JSON_INTEGER_FORMAT
                           "; expected 1 to %d; mine it again",
                           directory, version, DATASET_VERSION);
    }
    json_t *listing = manifest_get_part(dataset->manifest, part);
    if (!listing) {
        return error_input("%s: the dataset has no site requests, since it is of version 1 or was "
                           "mined with sites=false; mine it again",
                           directory);
    }
    DatasetSummary *summary = &dataset->summary;
    json_t *kinds = NULL;
    json_t *shards = NULL;
    const char *requests = NULL;
    json_error_t error;
    if (json_unpack_ex(listing, &error, 0, "{s:s, s:o, s:o, s:s}", "hash", &summary->hash, "kinds",
                       &kinds, "shards", &shards, "requests", &requests) != 0) {
        return error_input("%s/" MANIFEST_NAME ": %s", directory, error.text);
    }
    if (read_kinds(&summary->kinds, kinds) != STATUS_OK) {
        return error_input("%s/" MANIFEST_NAME ": %s", directory, error_get_message());
    }
    for (size_t i = 0; i < json_array_size(shards); i++) {
        TRY(open_shard(dataset, json_string_value(json_array_get(shards, i))));
    }
    summary->snapshot_count = dataset->row_counts[TABLE_BLOCKS];
    summary->text_count = dataset->row_counts[TABLE_TEXTS];
    summary->dfg_count = dataset->row_counts[TABLE_DFG_NODES];
    summary->file_content_count = dataset->row_counts[TABLE_FILE_TEXTS];
    TRY(read_requests(dataset, requests));
    *out = g_steal_pointer(&dataset);
    return STATUS_OK;
}

Status dataset_open(Dataset **out, const char *directory) {
    return open_part(out, directory, PART_BLOCKS);
}

Status dataset_open_sites(Dataset **out, const char *directory) {
    return open_part(out, directory, PART_SITES);
}

void dataset_close(Dataset *dataset) {
    for (guint i = 0; i < dataset->shards->len; i++) {
        table_file_close(g_array_index(dataset->shards, Shard, i).file);
    }
    g_array_unref(dataset->shards);
    design_free(dataset->owner);
    json_decref(dataset->manifest);
    g_free(dataset->directory);
    g_free(dataset);
}

const DatasetSummary *dataset_get_summary(const Dataset *dataset) {
    return &dataset->summary;
}

void dataset_enable_cache(Dataset *dataset, size_t budget_bytes) {
    dataset->has_cache = true;
    dataset->cache_budget_bytes = budget_bytes;
    for (guint i = 0; i < dataset->shards->len; i++) {
        table_file_enable_cache(g_array_index(dataset->shards, Shard, i).file,
                                &dataset->cache_budget_bytes);
    }
}

SnapshotSize dataset_get_snapshot_size(const Dataset *dataset, uint32_t snapshot) {
    TableFile *file = NULL;
    uint32_t row = 0;
    Status status = find_row(&file, &row, dataset, TABLE_BLOCKS, snapshot);
    g_assert(status == STATUS_OK);
    return (SnapshotSize){table_file_get_row_length(file, TABLE_BLOCKS, row),
                          table_file_get_row_length(file, TABLE_DTG_EDGES, row)};
}

void dataset_set_request_split(Dataset *dataset, uint32_t request, Split split) {
    ((Request *)dataset->summary.requests)[request].split = split; // const only for callers
}

static Status read_text(const char **text, Design *owner, Dataset *dataset, Table table,
                        uint32_t id) {
    TableFile *file = NULL;
    uint32_t row = 0;
    uint32_t length = 0;
    TRY(find_row(&file, &row, dataset, table, id));
    TRY(read_row(text, &length, owner, file, table, row));
    const char *item_name = table == TABLE_TEXTS ? "text" : "comment";
    return g_utf8_validate_len(*text, length, NULL) ? STATUS_OK
                                                    : report_corrupt(file, item_name, id);
}

Status dataset_read_text(const char **text, Design *owner, Dataset *dataset, uint32_t text_id) {
    return read_text(text, owner, dataset, TABLE_TEXTS, text_id);
}

static bool are_edges_valid(const Edge *edges, uint32_t count, uint32_t node_count) {
    for (uint32_t i = 0; i < count; i++) {
        if (edges[i].from >= node_count || edges[i].to >= node_count ||
            edges[i].role >= ROLE_COUNT || edges[i].timing >= TIMING_COUNT) {
            return false;
        }
    }
    return true;
}

Status dataset_read_dfg(Dfg *dfg, Design *owner, Dataset *dataset, uint32_t dfg_id) {
    TableFile *file = NULL;
    uint32_t row = 0;
    TRY(find_row(&file, &row, dataset, TABLE_DFG_NODES, dfg_id));
    TRY(read_row(&dfg->nodes, &dfg->node_count, owner, file, TABLE_DFG_NODES, row));
    TRY(read_row(&dfg->edges, &dfg->edge_count, owner, file, TABLE_DFG_EDGES, row));
    bool is_valid = are_edges_valid(dfg->edges, dfg->edge_count, dfg->node_count);
    for (uint32_t i = 0; is_valid && i < dfg->node_count; i++) {
        is_valid = dfg->nodes[i].category < NODE_CATEGORY_COUNT &&
                   dfg->nodes[i].operator_type < MAX_OPERATOR_TYPES;
    }
    return is_valid ? STATUS_OK : report_corrupt(file, "DFG", dfg_id);
}

// Adjacent blocks usually share their names, so a name is read only when it changes.
static Status read_names(Design *design, TableFile *file, const StoredBlock *stored, uint32_t i) {
    Block *block = &design->blocks[i];
    if (i > 0 && stored[i].file == stored[i - 1].file && stored[i].module == stored[i - 1].module) {
        block->file = block[-1].file;
        block->module = block[-1].module;
        return STATUS_OK;
    }
    TRY(read_row(&block->file, NULL, design, file, TABLE_NAMES, stored[i].file));
    return read_row(&block->module, NULL, design, file, TABLE_NAMES, stored[i].module);
}

static Status read_blocks(Design *design, Dataset *dataset, const Shard *shard, uint32_t row,
                          bool with_texts) {
    TableFile *file = shard->file;
    g_autofree StoredBlock *stored = NULL;
    TRY(table_file_read_row(&stored, &design->block_count, file, TABLE_BLOCKS, row));
    design->blocks = g_new(Block, design->block_count);
    uint32_t name_count = table_file_get_row_count(file, TABLE_NAMES);
    for (uint32_t i = 0; i < design->block_count; i++) {
        StoredBlock *block = &stored[i];
        block->text_id += shard->base_ids[TABLE_TEXTS];
        block->comment_id += shard->base_ids[TABLE_COMMENTS];
        block->dfg_id += shard->base_ids[TABLE_DFG_NODES];
        if (block->file >= name_count || block->module >= name_count ||
            block->kind >= BLOCK_KIND_COUNT || block->first_line > block->last_line ||
            block->text_id >= dataset->summary.text_count ||
            block->comment_id >= dataset->row_counts[TABLE_COMMENTS] ||
            block->dfg_id >= dataset->summary.dfg_count) {
            return report_corrupt(file, "snapshot", row);
        }
        design->blocks[i] = (Block){.first_line = block->first_line,
                                    .last_line = block->last_line,
                                    .kind = block->kind,
                                    .token_hash = block->token_hash,
                                    .text_id = block->text_id,
                                    .dfg_id = block->dfg_id};
        TRY(read_names(design, file, stored, i));
        if (with_texts) {
            TRY(read_text(&design->blocks[i].text, design, dataset, TABLE_TEXTS, block->text_id));
            TRY(read_text(&design->blocks[i].comment, design, dataset, TABLE_COMMENTS,
                          block->comment_id));
        }
    }
    return STATUS_OK;
}

Status dataset_read_snapshot(Design **out, Dataset *dataset, uint32_t snapshot, DesignParts parts) {
    const Shard *shard = NULL;
    uint32_t row = 0;
    TRY(find_shard(&shard, &row, dataset, TABLE_BLOCKS, snapshot));
    TableFile *file = shard->file;
    g_autoptr(Design) design = design_new();
    TRY(read_blocks(design, dataset, shard, row, parts & DESIGN_TEXTS));
    for (uint32_t i = 0; parts & DESIGN_DFGS && i < design->block_count; i++) {
        Block *block = &design->blocks[i];
        TRY(dataset_read_dfg(&block->dfg, design, dataset, block->dfg_id));
    }
    if (parts & DESIGN_DTG) {
        TRY(table_file_read_row(&design->edges, &design->edge_count, file, TABLE_DTG_EDGES, row));
        if (!are_edges_valid(design->edges, design->edge_count, design->block_count)) {
            return report_corrupt(file, "snapshot", row);
        }
    }
    *out = g_steal_pointer(&design);
    return STATUS_OK;
}

Status dataset_read_files(const SnapshotFile **files, uint32_t *file_count, Design *owner,
                          Dataset *dataset, uint32_t snapshot) {
    TableFile *file = NULL;
    uint32_t row = 0;
    g_autofree StoredFile *stored = NULL;
    TRY(find_row(&file, &row, dataset, TABLE_FILES, snapshot));
    TRY(table_file_read_row(&stored, file_count, file, TABLE_FILES, row));
    SnapshotFile *result = design_adopt_memory(owner, g_new(SnapshotFile, *file_count));
    for (uint32_t i = 0; i < *file_count; i++) {
        if (stored[i].path >= table_file_get_row_count(file, TABLE_NAMES) ||
            stored[i].content_id >= dataset->summary.file_content_count) {
            return report_corrupt(file, "snapshot", row);
        }
        result[i] = (SnapshotFile){NULL, stored[i].content_id, stored[i].content_hash};
        TRY(read_row(&result[i].path, NULL, owner, file, TABLE_NAMES, stored[i].path));
    }
    *files = result;
    return STATUS_OK;
}

Status dataset_read_file_text(char **text, Dataset *dataset, uint32_t content_id) {
    TableFile *file = NULL;
    uint32_t row = 0;
    uint32_t length = 0;
    g_autofree char *result = NULL;
    TRY(find_row(&file, &row, dataset, TABLE_FILE_TEXTS, content_id));
    TRY(table_file_read_row(&result, &length, file, TABLE_FILE_TEXTS, row));
    if (!g_utf8_validate_len(result, length, NULL)) {
        return report_corrupt(file, "file text", content_id);
    }
    *text = g_steal_pointer(&result);
    return STATUS_OK;
}

// The second number counts down from 9999999999, so it always has ten digits.
char *dataset_format_block_name(uint32_t snapshot, uint32_t block) {
    return g_strdup_printf("s%u-b%" G_GUINT64_FORMAT, snapshot, (guint64)9999999999 - block);
}
