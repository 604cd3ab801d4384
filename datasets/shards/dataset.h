// Reads a mined dataset. Only the requests stay in memory; the rest is read on demand.
//
// A dataset has two parts, each with its own requests, snapshots and ids. The block part's requests
// are labeled with blocks. The site part's are labeled with hunks, and its snapshots have every
// block kind and the text of every file. Version 1 has only the block part.
#pragma once

#include "rtl/design/design.h"

typedef enum { SPLIT_TRAIN, SPLIT_VALIDATION, SPLIT_TEST, SPLIT_COUNT } Split;
extern const char *const split_names[]; // "train", "validation", "test", NULL

typedef enum { PART_BLOCKS, PART_SITES, PART_COUNT } DatasetPart;

typedef enum : uint8_t { HUNK_EDIT, HUNK_INSERT, HUNK_ACTION_COUNT } HunkAction;
extern const char *const hunk_action_names[]; // "edit", "insert", NULL

// A run of changed code, in the parent's line numbers. An insertion is the line before it and the
// line after it, so either may be just outside the file.
typedef struct {
    uint32_t file; // index into the snapshot's files
    uint32_t first_line, last_line;
    uint32_t added_line_count; // lines of code; 0 for a deletion
    HunkAction action;
} Hunk;

typedef struct {
    const char *path;      // from the repository's root
    uint32_t content_id;   // within the dataset; equal texts have equal ids
    uint64_t content_hash; // XXH3-64 of the text
} SnapshotFile;

typedef struct {
    const char *id; // unique, and without white space
    const char *commit;
    const char *ip;
    const char *text;
    int64_t time; // the commit time, in Unix seconds
    Split split;
    uint32_t snapshot;               // the IP in the commit's parent; requests may share one
    const uint32_t *relevant_blocks; // ground truth: ascending indices into the snapshot's blocks
    uint32_t relevant_count; // may be 0 in the site part, where they are the blocks with a hunk
    const char *structured;  // a JSON object with the LLM's rewrite of the message, or NULL
    const Hunk *hunks;       // by file, then by line; only in the site part
    uint32_t hunk_count;
    uint64_t change_hash; // of the removed and added code, wherever it is; 0 if unknown
} Request;

// Several threads may read one dataset at once.
typedef struct Dataset Dataset;

typedef struct {
    const Request *requests; // oldest first
    uint32_t request_count, snapshot_count;
    uint32_t text_count, dfg_count; // distinct values; exclusive upper bounds of a Block's ids
    BlockKindMask kinds;
    const char *hash;            // of the content, in hexadecimal
    uint32_t file_content_count; // exclusive upper bound of SnapshotFile.content_id
} DatasetSummary;

Status dataset_open(Dataset **out, const char *directory); // the block part
Status dataset_open_sites(Dataset **out, const char *directory);
void dataset_close(Dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_close)

const DatasetSummary *dataset_get_summary(const Dataset *dataset);

// Keeps up to `budget_bytes` of the rows that are read from now on in memory, decompressed. Call it
// at most once. What is read from then on must not be used after the dataset is closed.
void dataset_enable_cache(Dataset *dataset, size_t budget_bytes);

typedef struct {
    uint32_t block_count, edge_count;
} SnapshotSize;
// Reads nothing. `snapshot` must be below the summary's snapshot_count.
SnapshotSize dataset_get_snapshot_size(const Dataset *dataset, uint32_t snapshot);

// Reassigns a request in memory only. SPLIT_COUNT removes it from every split.
void dataset_set_request_split(Dataset *dataset, uint32_t request, Split split);

// Every block has its text_id and dfg_id, regardless of `parts`. Indices and enums are validated.
Status dataset_read_snapshot(Design **out, Dataset *dataset, uint32_t snapshot, DesignParts parts);

// Reads one distinct text or DFG into memory that `owner` owns. Random and sequential access are
// both fast.
Status dataset_read_text(const char **text, Design *owner, Dataset *dataset, uint32_t text_id);
Status dataset_read_dfg(Dfg *dfg, Design *owner, Dataset *dataset, uint32_t dfg_id);

// Reads the list of a site snapshot's files, sorted by path, into memory that `owner` owns.
Status dataset_read_files(const SnapshotFile **files, uint32_t *file_count, Design *owner,
                          Dataset *dataset, uint32_t snapshot);
// *text is valid UTF-8 with LF line endings. The caller frees it.
Status dataset_read_file_text(char **text, Dataset *dataset, uint32_t content_id);

// The name of a snapshot's block in TREC and BEIR files: unique within the snapshot, without white
// space, and such that a later block's name sorts lower. trec_eval breaks ties by descending name,
// so it then ranks tied blocks in source order, as rtlens does. The caller frees it.
char *dataset_format_block_name(uint32_t snapshot, uint32_t block);
