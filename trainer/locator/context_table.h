// Numbers a dataset's distinct (module, comment, text) triples. Under `text.context` these numbers
// replace the dataset's text IDs, since one statement has another embedding in another module.
#pragma once

#include "datasets/shards/dataset.h"

typedef struct ContextTable ContextTable;

// Reads every snapshot of `dataset`, which must outlive the table.
Status context_table_new(ContextTable **out, Dataset *dataset);
void context_table_free(ContextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextTable, context_table_free)

uint32_t context_table_count_texts(const ContextTable *table);
// Replaces the text_id of each block of `design`, which was read from `snapshot`.
void context_table_assign_ids(const ContextTable *table, Design *design, uint32_t snapshot);
// Like dataset_read_text, for an ID of the table.
Status context_table_read_text(const char **text, Design *owner, const ContextTable *table,
                               uint32_t id);
