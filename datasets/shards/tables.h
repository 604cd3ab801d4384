// The HDF5 layer. A table is a ragged array, stored as NAME/values and NAME/offsets: row i is
// values[offsets[i] : offsets[i + 1]].
#pragma once

#include "datasets/shards/dataset.h"

constexpr int DATASET_VERSION = 2; // every earlier version is readable

typedef enum {
    TABLE_TEXTS,      // of char: a row for each text that first occurs in this shard
    TABLE_COMMENTS,   // of char: likewise for each block's comment
    TABLE_DFG_NODES,  // of DfgNode: likewise for each DFG
    TABLE_DFG_EDGES,  // of Edge
    TABLE_NAMES,      // of char: this shard's file and module names
    TABLE_BLOCKS,     // of StoredBlock: a row for each snapshot
    TABLE_DTG_EDGES,  // of Edge
    TABLE_FILE_TEXTS, // of char: a row for each file text that first occurs in this shard
    TABLE_FILES,      // of StoredFile: a row for each snapshot of the site part
    TABLE_REQUESTS,   // of StoredRequest: one in each row
    TABLE_REQUEST_IDS,
    TABLE_REQUEST_COMMITS,
    TABLE_REQUEST_IPS,
    TABLE_REQUEST_TEXTS,
    TABLE_REQUEST_RELEVANT_BLOCKS, // of uint32_t
    TABLE_REQUEST_STRUCTURES,      // of char; absent, with 0 rows, unless an LLM was used
    TABLE_REQUEST_HUNKS,           // of Hunk; only in the site part
    TABLE_REQUEST_CHANGE_HASHES,   // of uint64_t: one in each row; absent in version 1
    TABLE_COUNT
} Table;

// Shards hold the tables before TABLE_REQUESTS, and the requests file the rest.
typedef enum { TABLE_SET_SHARD, TABLE_SET_REQUESTS } TableSet;

typedef struct {
    uint64_t token_hash;
    uint32_t file, module; // rows of TABLE_NAMES
    uint32_t first_line, last_line;
    uint32_t text_id, comment_id, dfg_id;
    uint8_t kind;
} StoredBlock;

typedef struct {
    uint64_t content_hash;
    uint32_t path;       // row of TABLE_NAMES
    uint32_t content_id; // row of TABLE_FILE_TEXTS
} StoredFile;

typedef struct {
    int64_t time;
    uint32_t snapshot;
    uint8_t split;
} StoredRequest;

// Whether a file may lack `table`, which then has 0 rows.
bool table_is_optional(Table table);

// Accumulates one file's tables in memory.
typedef struct TableBuilder TableBuilder;

TableBuilder *table_builder_new(TableSet set);
void table_builder_free(TableBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableBuilder, table_builder_free)

// Adds a row of `count` values, whose padding must be zero, and returns the row's index.
uint32_t table_builder_add_row(TableBuilder *builder, Table table, const void *values,
                               size_t count);
size_t table_builder_get_byte_count(const TableBuilder *builder);
// Sets *image to the bytes of an HDF5 file. The output is deterministic.
Status table_builder_serialize(GBytes **image, const TableBuilder *builder);

typedef struct TableFile TableFile;

// Validates the version, and every table's type and offsets.
Status table_file_open(TableFile **out, const char *path, TableSet set);
void table_file_close(TableFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableFile, table_file_close)

// From now on, keeps each row that is read in memory, while *budget_bytes allows, and subtracts its
// size. Files may share a budget.
void table_file_enable_cache(TableFile *file, size_t *budget_bytes);

// Returns the cache's copy of a row, with its zero byte, or NULL. It is valid until `file` closes.
const void *table_file_find_cached_row(const TableFile *file, Table table, uint32_t row);

const char *table_file_get_path(const TableFile *file);
uint32_t table_file_get_row_count(const TableFile *file, Table table);
uint32_t table_file_get_row_length(const TableFile *file, Table table, uint32_t row);

// Reads a row, which must exist, into memory that the caller frees; `values` is the address of the
// pointer to set. A zero byte follows the row, so a row of char is a string. `count` may be NULL.
// Thread-safe.
Status table_file_read_row(void *values, uint32_t *count, TableFile *file, Table table,
                           uint32_t row);
