#include "datasets/shards/part_writer.h"

#include "base/file.h"
#include "datasets/shards/manifest.h"
#include "datasets/shards/tables.h"

#include <inttypes.h>
#include <xxhash.h>

// Deduplication: equal content has one id.
typedef struct {
    XXH128_hash_t digest;
    uint32_t id;
} ContentEntry;

struct PartWriter {
    const char *directory;
    DatasetPart part;
    BlockKindMask kinds;
    size_t max_shard_bytes;
    json_t *shard_names;
    TableBuilder *shard; // the one being filled
    GHashTable *names;   // this shard's names, to their row indices
    GHashTable *texts, *comments, *dfgs, *snapshots, *file_texts; // sets of ContentEntry
    GArray *requests;
    Design *owner;              // owns the requests' strings and relevant blocks
    XXH3_state_t *content_hash; // hashes the stored content, independently of shard boundaries
    GString *record;            // scratch: the bytes of the current DFG or snapshot
};

static guint content_entry_hash(gconstpointer entry) {
    return (guint)((const ContentEntry *)entry)->digest.low64;
}

static gboolean content_entry_equal(gconstpointer a, gconstpointer b) {
    return XXH128_isEqual(((const ContentEntry *)a)->digest, ((const ContentEntry *)b)->digest);
}

// Sets *id to the content's id, and returns whether the content is new.
static bool intern_content(uint32_t *id, PartWriter *writer, GHashTable *set, const void *bytes,
                           size_t size, uint64_t seed) {
    ContentEntry key = {XXH3_128bits_withSeed(bytes, size, seed), g_hash_table_size(set)};
    const ContentEntry *entry = g_hash_table_lookup(set, &key);
    *id = entry ? entry->id : key.id;
    if (!entry) {
        g_hash_table_add(set, g_memdup2(&key, sizeof key));
        XXH3_128bits_update(writer->content_hash, &key.digest, sizeof key.digest);
    }
    return !entry;
}

static GHashTable *create_content_set(void) {
    return g_hash_table_new_full(content_entry_hash, content_entry_equal, g_free, NULL);
}

PartWriter *part_writer_new(const char *directory, DatasetPart part, BlockKindMask kinds,
                            size_t max_shard_bytes) {
    PartWriter *writer = g_new(PartWriter, 1);
    *writer = (PartWriter){
        .directory = directory,
        .part = part,
        .kinds = kinds,
        .max_shard_bytes = max_shard_bytes,
        .shard_names = json_array(),
        .shard = table_builder_new(TABLE_SET_SHARD),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .texts = create_content_set(),
        .comments = create_content_set(),
        .dfgs = create_content_set(),
        .snapshots = create_content_set(),
        .file_texts = create_content_set(),
        .requests = g_array_new(FALSE, FALSE, sizeof(Request)),
        .owner = design_new(),
        .content_hash = XXH3_createState(),
        .record = g_string_new(NULL),
    };
    XXH3_128bits_reset_withSeed(writer->content_hash, kinds);
    return writer;
}

void part_writer_free(PartWriter *writer) {
    table_builder_free(writer->shard);
    json_decref(writer->shard_names);
    g_hash_table_unref(writer->names);
    g_hash_table_unref(writer->texts);
    g_hash_table_unref(writer->comments);
    g_hash_table_unref(writer->dfgs);
    g_hash_table_unref(writer->snapshots);
    g_hash_table_unref(writer->file_texts);
    g_array_unref(writer->requests);
    design_free(writer->owner);
    XXH3_freeState(writer->content_hash);
    g_string_free(writer->record, TRUE);
    g_free(writer);
}

static Status write_tables(char **name, PartWriter *writer, const TableBuilder *tables,
                           const char *stem) {
    g_autoptr(GBytes) image = NULL;
    TRY(table_builder_serialize(&image, tables));
    *name = manifest_format_file_name(stem, image);
    g_autofree char *path = g_build_filename(writer->directory, *name, NULL);
    return file_write(path, g_bytes_get_data(image, NULL), g_bytes_get_size(image));
}

static Status flush_shard(PartWriter *writer) {
    g_autoptr(TableBuilder) shard = writer->shard;
    writer->shard = table_builder_new(TABLE_SET_SHARD);
    g_hash_table_remove_all(writer->names);
    g_autofree char *stem =
        manifest_format_shard_stem(writer->part, json_array_size(writer->shard_names));
    g_autofree char *name = NULL;
    TRY(write_tables(&name, writer, shard, stem));
    json_array_append_new(writer->shard_names, json_string(name));
    return STATUS_OK;
}

// Appends `count` structs of `size` bytes, zeroing the padding that follows the first `used_size`.
static void record_append(GString *record, const void *items, size_t count, size_t size,
                          size_t used_size) {
    size_t start = record->len;
    g_string_set_size(record, start + count * size);
    memset(record->str + start, 0, count * size);
    for (size_t i = 0; i < count; i++) {
        memcpy(record->str + start + i * size, (const char *)items + i * size, used_size);
    }
}

#define RECORD_APPEND(record, items, count, type, last_member)                                     \
    record_append(record, items, count, sizeof(type),                                              \
                  offsetof(type, last_member) + sizeof(((type *)0)->last_member))

static uint32_t add_string(TableBuilder *tables, Table table, const char *text) {
    return table_builder_add_row(tables, table, text, strlen(text));
}

static uint32_t store_text(PartWriter *writer, GHashTable *set, Table table, const char *text) {
    uint32_t id = 0;
    if (intern_content(&id, writer, set, text, strlen(text), 0)) {
        add_string(writer->shard, table, text);
    }
    return id;
}

static uint32_t store_dfg(PartWriter *writer, const Dfg *dfg) {
    GString *record = g_string_truncate(writer->record, 0);
    RECORD_APPEND(record, dfg->nodes, dfg->node_count, DfgNode, operator_type);
    size_t edges_start = record->len;
    RECORD_APPEND(record, dfg->edges, dfg->edge_count, Edge, timing);
    uint32_t id = 0;
    if (intern_content(&id, writer, writer->dfgs, record->str, record->len, dfg->node_count)) {
        table_builder_add_row(writer->shard, TABLE_DFG_NODES, record->str, dfg->node_count);
        table_builder_add_row(writer->shard, TABLE_DFG_EDGES, record->str + edges_start,
                              dfg->edge_count);
    }
    return id;
}

static uint32_t store_name(PartWriter *writer, const char *name) {
    gpointer row = NULL;
    if (!g_hash_table_lookup_extended(writer->names, name, NULL, &row)) {
        row = GUINT_TO_POINTER(add_string(writer->shard, TABLE_NAMES, name));
        g_hash_table_insert(writer->names, g_strdup(name), row);
    }
    return GPOINTER_TO_UINT(row);
}

static void store_files(PartWriter *writer, const SnapshotFile *files, uint32_t file_count) {
    g_autofree StoredFile *stored = g_new(StoredFile, file_count);
    for (uint32_t i = 0; i < file_count; i++) {
        stored[i] = (StoredFile){files[i].content_hash, store_name(writer, files[i].path),
                                 files[i].content_id};
    }
    table_builder_add_row(writer->shard, TABLE_FILES, stored, file_count);
}

static uint32_t store_snapshot(PartWriter *writer, const Design *design, const SnapshotFile *files,
                               uint32_t file_count) {
    uint32_t block_count = design->block_count;
    g_autofree StoredBlock *stored = g_new0(StoredBlock, block_count);
    for (uint32_t i = 0; i < block_count; i++) {
        const Block *block = &design->blocks[i];
        stored[i].token_hash = block->token_hash;
        stored[i].first_line = block->first_line;
        stored[i].last_line = block->last_line;
        stored[i].kind = block->kind;
        stored[i].text_id = store_text(writer, writer->texts, TABLE_TEXTS, block->text);
        stored[i].comment_id = store_text(writer, writer->comments, TABLE_COMMENTS, block->comment);
        stored[i].dfg_id = store_dfg(writer, &block->dfg);
    }
    // A name's row index depends on the shard, so a snapshot is identified by the names themselves.
    GString *record = g_string_truncate(writer->record, 0);
    RECORD_APPEND(record, design->edges, design->edge_count, Edge, timing);
    RECORD_APPEND(record, stored, block_count, StoredBlock, kind);
    for (uint32_t i = 0; i < block_count; i++) {
        g_string_append_c(g_string_append(record, design->blocks[i].file), '\0');
        g_string_append_c(g_string_append(record, design->blocks[i].module), '\0');
    }
    for (uint32_t i = 0; i < file_count; i++) {
        g_string_append_c(g_string_append(record, files[i].path), '\0');
        g_string_append_len(record, (const char *)&files[i].content_id, sizeof(uint32_t));
    }
    uint32_t id = 0;
    if (intern_content(&id, writer, writer->snapshots, record->str, record->len,
                       design->edge_count)) {
        for (uint32_t i = 0; i < block_count; i++) {
            stored[i].file = store_name(writer, design->blocks[i].file);
            stored[i].module = store_name(writer, design->blocks[i].module);
        }
        table_builder_add_row(writer->shard, TABLE_BLOCKS, stored, block_count);
        table_builder_add_row(writer->shard, TABLE_DTG_EDGES, record->str, design->edge_count);
        if (writer->part == PART_SITES) {
            store_files(writer, files, file_count);
        }
    }
    return id;
}

SnapshotFile part_writer_add_file_text(PartWriter *writer, const char *text) {
    return (SnapshotFile){.content_id =
                              store_text(writer, writer->file_texts, TABLE_FILE_TEXTS, text),
                          .content_hash = XXH3_64bits(text, strlen(text))};
}

Status part_writer_add_request(PartWriter *writer, const Request *request, const Design *snapshot,
                               const SnapshotFile *files, uint32_t file_count) {
    Request copy = *request;
    copy.id = design_adopt_memory(writer->owner, g_strdup(request->id));
    copy.commit = design_adopt_memory(writer->owner, g_strdup(request->commit));
    copy.ip = design_adopt_memory(writer->owner, g_strdup(request->ip));
    copy.text = design_adopt_memory(writer->owner, g_strdup(request->text));
    copy.structured = design_adopt_memory(writer->owner, g_strdup(request->structured));
    copy.relevant_blocks =
        design_adopt_memory(writer->owner, g_memdup2(request->relevant_blocks,
                                                     request->relevant_count * sizeof(uint32_t)));
    GString *hunks = g_string_truncate(writer->record, 0);
    copy.hunk_count = writer->part == PART_SITES ? request->hunk_count : 0;
    RECORD_APPEND(hunks, request->hunks, copy.hunk_count, Hunk, action);
    copy.hunks = design_adopt_memory(writer->owner, g_memdup2(hunks->str, hunks->len));
    copy.snapshot = store_snapshot(writer, snapshot, files, file_count);
    g_array_append_val(writer->requests, copy);
    return table_builder_get_byte_count(writer->shard) >= writer->max_shard_bytes
               ? flush_shard(writer)
               : STATUS_OK;
}

Request *part_writer_get_requests(uint32_t *count, PartWriter *writer) {
    *count = writer->requests->len;
    return (Request *)writer->requests->data;
}

static void add_request(TableBuilder *tables, XXH3_state_t *content_hash, const Request *request) {
    StoredRequest stored;
    memset(&stored, 0, sizeof stored);
    stored.time = request->time;
    stored.snapshot = request->snapshot;
    stored.split = request->split;
    table_builder_add_row(tables, TABLE_REQUESTS, &stored, 1);
    XXH3_128bits_update(content_hash, &stored, sizeof stored);
    const char *strings[] = {request->id, request->commit, request->ip, request->text};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        add_string(tables, TABLE_REQUEST_IDS + i, strings[i]);
        XXH3_128bits_update(content_hash, strings[i], strlen(strings[i]) + 1);
    }
    table_builder_add_row(tables, TABLE_REQUEST_RELEVANT_BLOCKS, request->relevant_blocks,
                          request->relevant_count);
    XXH3_128bits_update(content_hash, &request->relevant_count, sizeof request->relevant_count);
    XXH3_128bits_update(content_hash, request->relevant_blocks,
                        request->relevant_count * sizeof(uint32_t));
    if (request->structured) {
        add_string(tables, TABLE_REQUEST_STRUCTURES, request->structured);
        XXH3_128bits_update(content_hash, request->structured, strlen(request->structured));
    }
    if (request->hunk_count > 0) {
        table_builder_add_row(tables, TABLE_REQUEST_HUNKS, request->hunks, request->hunk_count);
        XXH3_128bits_update(content_hash, request->hunks, request->hunk_count * sizeof(Hunk));
    }
    // Not hashed: no model reads it, and the block part keeps the hash that it had in version 1.
    table_builder_add_row(tables, TABLE_REQUEST_CHANGE_HASHES, &request->change_hash, 1);
}

static json_t *kinds_to_json(BlockKindMask kinds) {
    json_t *names = json_array();
    for (int kind = 0; kind < BLOCK_KIND_COUNT; kind++) {
        if (kinds & 1U << kind) {
            json_array_append_new(names, json_string(block_kind_names[kind]));
        }
    }
    return names;
}

Status part_writer_finish(json_t **listing, PartWriter *writer) {
    if (table_builder_get_byte_count(writer->shard) > 0) {
        TRY(flush_shard(writer));
    }
    g_autoptr(TableBuilder) tables = table_builder_new(TABLE_SET_REQUESTS);
    int request_count = 0;
    for (guint i = 0; i < writer->requests->len; i++) {
        const Request *request = &g_array_index(writer->requests, Request, i);
        if (request->split != SPLIT_COUNT) {
            add_request(tables, writer->content_hash, request);
            request_count++;
        }
    }
    g_autofree char *requests_name = NULL;
    TRY(write_tables(&requests_name, writer, tables,
                     writer->part == PART_SITES ? "site-requests" : "requests"));

    XXH128_hash_t digest = XXH3_128bits_digest(writer->content_hash);
    g_autofree char *hash =
        g_strdup_printf("%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64);
    *listing = json_pack("{s:s, s:o, s:{s:i, s:i, s:i, s:i}, s:s, s:O}", "hash", hash, "kinds",
                         kinds_to_json(writer->kinds), "counts", "requests", request_count,
                         "snapshots", g_hash_table_size(writer->snapshots), "texts",
                         g_hash_table_size(writer->texts), "dfgs", g_hash_table_size(writer->dfgs),
                         "requests", requests_name, "shards", writer->shard_names);
    return STATUS_OK;
}
