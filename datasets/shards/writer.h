// Writes a dataset, one request at a time. One shard of each part, the requests and the id tables
// stay in memory.
#pragma once

#include "datasets/shards/dataset.h"

constexpr BlockKindMask SITE_BLOCK_KINDS = (1 << BLOCK_KIND_COUNT) - 1;

typedef struct DatasetWriter DatasetWriter;

// A shard is flushed once its tables reach `max_shard_bytes`. Other files in `directory` are not
// modified, and an existing dataset stays intact until dataset_writer_commit replaces it.
Status dataset_writer_open(DatasetWriter **out, const char *directory, BlockKindMask kinds,
                           size_t max_shard_bytes);
void dataset_writer_free(DatasetWriter *writer); // removes uncommitted files
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DatasetWriter, dataset_writer_free)

// Copies `request` and `snapshot`. request->snapshot is ignored: equal designs share one id.
Status dataset_writer_add_request(DatasetWriter *writer, const Request *request,
                                  const Design *snapshot);

// Stores `text` unless it is stored already. The caller sets the result's path.
SnapshotFile dataset_writer_add_file_text(DatasetWriter *writer, const char *text);
// `snapshot` has SITE_BLOCK_KINDS, and `files` are sorted by path.
Status dataset_writer_add_site_request(DatasetWriter *writer, const Request *request,
                                       const Design *snapshot, const SnapshotFile *files,
                                       uint32_t file_count);

// Returns the requests added so far; the caller may still set their splits. SPLIT_COUNT omits one.
Request *dataset_writer_get_requests(uint32_t *count, DatasetWriter *writer, DatasetPart part);

// `origin`, which may be NULL, is stored in the manifest as the dataset's provenance.
Status dataset_writer_commit(DatasetWriter *writer, json_t *origin);
