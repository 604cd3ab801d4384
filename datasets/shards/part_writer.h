// Internal to writer.c: writes the shards and the requests of one part of a dataset, storing each
// distinct text, DFG and snapshot once.
#pragma once

#include "datasets/shards/dataset.h"

typedef struct PartWriter PartWriter;

// Borrows `directory`.
PartWriter *part_writer_new(const char *directory, DatasetPart part, BlockKindMask kinds,
                            size_t max_shard_bytes);
void part_writer_free(PartWriter *writer);

SnapshotFile part_writer_add_file_text(PartWriter *writer, const char *text);
Status part_writer_add_request(PartWriter *writer, const Request *request, const Design *snapshot,
                               const SnapshotFile *files, uint32_t file_count);
Request *part_writer_get_requests(uint32_t *count, PartWriter *writer);

// Writes the remaining files, and sets *listing to the part's members of the manifest.
Status part_writer_finish(json_t **listing, PartWriter *writer);
