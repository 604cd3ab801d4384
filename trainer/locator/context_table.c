#include "trainer/locator/context_table.h"

#include "models/locator/block_context.h"

typedef struct {
    const char *module, *comment; // interned, so equal strings have equal pointers
    uint32_t text_id, id;
} Context;

struct ContextTable {
    Dataset *dataset;
    GStringChunk *strings;
    GPtrArray *contexts;  // by ID
    GPtrArray *block_ids; // by snapshot: one uint32_t ID per block
};

static guint hash_context(gconstpointer key) {
    const Context *context = key;
    return (g_direct_hash(context->module) * 31 + g_direct_hash(context->comment)) * 31 +
           context->text_id;
}

static gboolean are_contexts_equal(gconstpointer a, gconstpointer b) {
    const Context *first = a;
    const Context *second = b;
    return first->module == second->module && first->comment == second->comment &&
           first->text_id == second->text_id;
}

static uint32_t intern_context(ContextTable *table, GHashTable *distinct, const Block *block) {
    Context key = {g_string_chunk_insert_const(table->strings, block->module),
                   g_string_chunk_insert_const(table->strings, block->comment), block->text_id,
                   table->contexts->len};
    Context *context = g_hash_table_lookup(distinct, &key);
    if (!context) {
        context = g_memdup2(&key, sizeof key);
        g_ptr_array_add(table->contexts, context);
        g_hash_table_add(distinct, context);
    }
    return context->id;
}

Status context_table_new(ContextTable **out, Dataset *dataset) {
    g_autoptr(ContextTable) table = g_new(ContextTable, 1);
    *table =
        (ContextTable){dataset, g_string_chunk_new(1 << 16), g_ptr_array_new_with_free_func(g_free),
                       g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) distinct = g_hash_table_new(hash_context, are_contexts_equal);
    for (uint32_t snapshot = 0; snapshot < dataset_get_summary(dataset)->snapshot_count;
         snapshot++) {
        g_autoptr(Design) design = NULL;
        TRY(dataset_read_snapshot(&design, dataset, snapshot, DESIGN_TEXTS));
        uint32_t *ids = g_new(uint32_t, design->block_count);
        g_ptr_array_add(table->block_ids, ids);
        for (uint32_t i = 0; i < design->block_count; i++) {
            ids[i] = intern_context(table, distinct, &design->blocks[i]);
        }
    }
    *out = g_steal_pointer(&table);
    return STATUS_OK;
}

void context_table_free(ContextTable *table) {
    g_string_chunk_free(table->strings);
    g_ptr_array_unref(table->contexts);
    g_ptr_array_unref(table->block_ids);
    g_free(table);
}

uint32_t context_table_count_texts(const ContextTable *table) {
    return table->contexts->len;
}

void context_table_assign_ids(const ContextTable *table, Design *design, uint32_t snapshot) {
    const uint32_t *ids = table->block_ids->pdata[snapshot];
    for (uint32_t i = 0; i < design->block_count; i++) {
        design->blocks[i].text_id = ids[i];
    }
}

Status context_table_read_text(const char **text, Design *owner, const ContextTable *table,
                               uint32_t id) {
    const Context *context = table->contexts->pdata[id];
    TRY(dataset_read_text(text, owner, table->dataset, context->text_id));
    *text =
        design_adopt_memory(owner, block_context_format(context->module, context->comment, *text));
    return STATUS_OK;
}
