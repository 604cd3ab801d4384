// Saves a benchmark's inputs and outputs as a safetensors file, so that a peer implementation can
// run on the same inputs and be checked against the same outputs.
#pragma once

#include "base/json.h"
#include "runtime/graph.h"
#include "runtime/parameters.h"
#include "runtime/tape.h"

typedef struct BenchRecord BenchRecord;

// Returns NULL if `path` is NULL. The functions that add to or write a NULL record do nothing.
BenchRecord *bench_record_new(const char *path);
void bench_record_free(BenchRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BenchRecord, bench_record_free)

// Takes ownership of the host matrix `values`, which was allocated with g_new.
void bench_record_take_matrix(BenchRecord *record, const char *name, float *values, int row_count,
                              int column_count);
void bench_record_add_tensor(BenchRecord *record, const char *name, Tape *tape,
                             const Tensor *tensor);
// Stored as [count, 3]: source, target and type.
void bench_record_add_edges(BenchRecord *record, const char *name, const TypedEdge *edges,
                            int count);
// Stored with the prefixes "weight." and, if trainable, "gradient.".
void bench_record_add_parameters(BenchRecord *record, const Parameters *parameters);
// Takes ownership of `value`. All entries are stored as one JSON object, under the metadata key
// "facts".
void bench_record_set_metadata(BenchRecord *record, const char *key, json_t *value);

Status bench_record_write(const BenchRecord *record);
