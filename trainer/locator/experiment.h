// A model and a dataset opened on one device: the state shared by training and evaluation.
#pragma once

#include "features/ranker/query_variant.h"
#include "models/locator/locator.h"
#include "runtime/distributed/communicator.h"
#include "trainer/locator/context_table.h"
#include "trainer/locator/requests.h"

typedef enum { SOURCE_REQUESTS, SOURCE_TEXTS, SOURCE_DFGS, SOURCE_COUNT } EmbeddingSource;

// A frozen encoder's embeddings of a dataset's requests, distinct texts or distinct DFGs. They are
// stored in a memory-mapped file, so the OS pages them and memory use does not grow with the
// dataset.
typedef struct {
    GMappedFile *file;
    uint32_t *rows; // maps an id to its row in the file
    Tensor table;   // the file's content as the device reads it; without values if it is streamed
    void *device_memory; // a GPU's copy of the file, or NULL
    size_t device_bytes; // its capacity
} Embeddings;

typedef struct {
    Communicator *group; // borrowed
    Device *device;
    Tape *tape;
    Dataset *dataset;
    const DatasetSummary *summary;
    DatasetSummary variant_summary; // `summary` points here after experiment_set_query_variant
    Design *variant_storage;
    bool anonymized;        // whether the experiment_read_* functions anonymize identifiers
    Locator *locator;       // set by the caller; owned by the experiment
    ContextTable *contexts; // NULL unless the model has text.context
    Embeddings embeddings[SOURCE_COUNT];
    DiskCache *segment_cache; // in memory only: snapshots share most of their files' index segments
    // Embeddings and graphs stay in device memory while this remaining budget allows, and are
    // otherwise uploaded with each batch. Results do not depend on it.
    size_t resident_budget_bytes;
    GraphStore *dfgs, *dtgs; // by DFG id, and by snapshot
} Experiment;

// Collective. The caller keeps ownership of `device`.
Status experiment_open(Experiment **out, Communicator *group, Device *device,
                       const char *data_path);
// Appends the training requests of `paths`, as more_data_append does. Call it before reading any
// data.
Status experiment_append_datasets(Experiment *experiment, char *const *paths);
void experiment_close(Experiment *experiment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Experiment, experiment_close)

// Replaces each request's text with its `variant`. A request without that variant is removed from
// its split.
void experiment_set_query_variant(Experiment *experiment, QueryVariant variant);

// Applies the model's text.context. Call it after setting `locator` and before reading any block.
Status experiment_apply_text_context(Experiment *experiment);
// Returns the exclusive upper bound of the text IDs that experiment_read_snapshot assigns.
uint32_t experiment_count_texts(const Experiment *experiment);

// Like the dataset_read_* functions, but apply `anonymized` and `contexts`.
Status experiment_read_snapshot(Design **out, Experiment *experiment, uint32_t snapshot,
                                DesignParts parts);
Status experiment_read_text(const char **text, Design *owner, Experiment *experiment,
                            uint32_t text_id);
Status experiment_read_dfg(Dfg *dfg, Design *owner, Experiment *experiment, uint32_t dfg_id);

// Collective. Fails unless all ranks have identical weights; their model files may differ.
Status experiment_check_weights_consistent(const Experiment *experiment);

// Collective. Embeds the items of `source` that `requests` and their snapshots need, into a
// temporary file.
Status experiment_embed_temporary(Experiment *experiment, EmbeddingSource source,
                                  const RequestSet *requests);

// Calls experiment_embed_temporary for each source that the model reads.
Status experiment_embed_sources(Experiment *experiment, const RequestSet *requests);

// Collective. Embeds into a persistent file in the encoder's `directory`, resuming a partial file
// or mapping a complete one. Embeds all of `source` if `requests` is NULL. The caller holds the
// lock on `directory`.
Status experiment_embed_cached(Experiment *experiment, EmbeddingSource source,
                               const RequestSet *requests, const char *directory);

const float *experiment_get_embedding(const Experiment *experiment, EmbeddingSource source,
                                      uint32_t id);

// Sets the `table` of `source` after its `file` has changed.
void experiment_upload_embeddings(Experiment *experiment, EmbeddingSource source);

// Returns the embeddings of `ids` [id_count] as a constant [row_count, hidden]. Any rows after them
// are finite padding.
Tensor *experiment_gather_embeddings(Tape *tape, const Experiment *experiment,
                                     EmbeddingSource source, const uint32_t *ids, int id_count,
                                     int row_count);

// Looks up the text embeddings of the blocks of `design` and, if last_view >= VIEW_LOCAL, their
// local embeddings. With VIEW_GLOBAL it also runs GLIDE, which begins the tape and needs the
// parts that glide_get_design_parts returns.
Status experiment_get_block_embeddings(BlockVectors *blocks, const Experiment *experiment,
                                       const Design *design, View last_view);
