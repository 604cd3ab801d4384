#include "trainer/locator/experiment.h"

#include "datasets/shards/more_data.h"
#include "features/anonymize.h"

#include <string.h>
#include <xxhash.h>

enum { ROW_CACHE_BYTES = 256 << 20 };

static void create_graph_stores(Experiment *experiment) {
    Device *device = experiment->device;
    size_t *budget_bytes = &experiment->resident_budget_bytes;
    *budget_bytes = device_get_resident_budget(device);
    experiment->dfgs = graph_store_new(device, experiment->summary->dfg_count, budget_bytes);
    experiment->dtgs = graph_store_new(device, experiment->summary->snapshot_count, budget_bytes);
}

Status experiment_open(Experiment **out, Communicator *group, Device *device,
                       const char *data_path) {
    g_autoptr(Experiment) experiment = g_new0(Experiment, 1);
    experiment->group = group;
    experiment->device = device;
    experiment->tape = tape_new(device);
    static CacheDirectory no_directory;
    experiment->segment_cache = disk_cache_open(&no_directory, (CacheKey){0});
    TRY(dataset_open(&experiment->dataset, data_path));
    experiment->summary = dataset_get_summary(experiment->dataset);
    dataset_enable_cache(experiment->dataset, ROW_CACHE_BYTES);
    create_graph_stores(experiment);
    *out = g_steal_pointer(&experiment);
    return STATUS_OK;
}

Status experiment_append_datasets(Experiment *experiment, char *const *paths) {
    if (*paths) {
        TRY(more_data_append(experiment->dataset, paths));
        g_clear_pointer(&experiment->dfgs, graph_store_free);
        g_clear_pointer(&experiment->dtgs, graph_store_free);
        create_graph_stores(experiment);
    }
    return STATUS_OK;
}

void experiment_close(Experiment *experiment) {
    for (EmbeddingSource source = 0; source < SOURCE_COUNT; source++) {
        g_clear_pointer(&experiment->embeddings[source].file, g_mapped_file_unref);
        g_free(experiment->embeddings[source].rows);
        device_release(experiment->device, experiment->embeddings[source].device_memory);
    }
    g_clear_pointer(&experiment->dfgs, graph_store_free);
    g_clear_pointer(&experiment->dtgs, graph_store_free);
    g_clear_pointer(&experiment->contexts, context_table_free);
    g_clear_pointer(&experiment->variant_storage, design_free);
    g_clear_pointer(&experiment->locator, locator_free);
    g_clear_pointer(&experiment->dataset, dataset_close);
    disk_cache_close(experiment->segment_cache);
    tape_free(experiment->tape);
    g_free(experiment);
}

void experiment_set_query_variant(Experiment *experiment, QueryVariant variant) {
    DatasetSummary summary = *experiment->summary;
    Design *storage = experiment->variant_storage = design_new();
    Request *requests = design_adopt_memory(
        storage, g_memdup2(summary.requests, summary.request_count * sizeof(Request)));
    for (uint32_t i = 0; i < summary.request_count; i++) {
        char *text = query_variant_extract(requests[i].text, variant);
        requests[i].text = text ? design_adopt_memory(storage, text) : "";
        requests[i].split = text ? requests[i].split : SPLIT_COUNT;
    }
    summary.requests = requests;
    experiment->variant_summary = summary;
    experiment->summary = &experiment->variant_summary;
}

Status experiment_apply_text_context(Experiment *experiment) {
    const Locator *locator = experiment->locator;
    return locator->text && locator->config.has_text_context && !experiment->contexts
               ? context_table_new(&experiment->contexts, experiment->dataset)
               : STATUS_OK;
}

uint32_t experiment_count_texts(const Experiment *experiment) {
    return experiment->contexts ? context_table_count_texts(experiment->contexts)
                                : experiment->summary->text_count;
}

Status experiment_read_snapshot(Design **out, Experiment *experiment, uint32_t snapshot,
                                DesignParts parts) {
    TRY(dataset_read_snapshot(out, experiment->dataset, snapshot, parts));
    if (experiment->contexts) {
        context_table_assign_ids(experiment->contexts, *out, snapshot);
    }
    if (experiment->anonymized) {
        anonymize_design(*out);
    }
    return STATUS_OK;
}

Status experiment_read_text(const char **text, Design *owner, Experiment *experiment,
                            uint32_t text_id) {
    TRY(experiment->contexts ? context_table_read_text(text, owner, experiment->contexts, text_id)
                             : dataset_read_text(text, owner, experiment->dataset, text_id));
    if (experiment->anonymized) {
        *text = design_adopt_memory(owner, anonymize_text(*text));
    }
    return STATUS_OK;
}

Status experiment_read_dfg(Dfg *dfg, Design *owner, Experiment *experiment, uint32_t dfg_id) {
    TRY(dataset_read_dfg(dfg, owner, experiment->dataset, dfg_id));
    if (experiment->anonymized) {
        anonymize_dfg(dfg, owner);
    }
    return STATUS_OK;
}

Status experiment_check_weights_consistent(const Experiment *experiment) {
    uint64_t digest = 0;
    for (ModelComponent component = 0; experiment->group->size > 1 && component < COMPONENT_COUNT;
         component++) {
        const Parameters *parameters = locator_get_parameters(experiment->locator, component);
        if (!parameters) {
            continue;
        }
        g_autofree float *values = parameters_download(parameters, parameters->values);
        digest = XXH3_64bits_withSeed(values, parameters->element_count * sizeof *values, digest);
    }
    return comm_check_consistent(experiment->group,
                                 json_pack("{s:I}", "the weights' hash", (json_int_t)digest));
}

const float *experiment_get_embedding(const Experiment *experiment, EmbeddingSource source,
                                      uint32_t id) {
    const Embeddings *embeddings = &experiment->embeddings[source];
    const float *vectors = (const float *)g_mapped_file_get_contents(embeddings->file);
    return vectors + (size_t)embeddings->rows[id] * experiment->locator->config.text.hidden_size;
}

void experiment_upload_embeddings(Experiment *experiment, EmbeddingSource source) {
    Device *device = experiment->device;
    Embeddings *embeddings = &experiment->embeddings[source];
    float *vectors = (float *)g_mapped_file_get_contents(embeddings->file);
    size_t byte_count = g_mapped_file_get_length(embeddings->file);
    int hidden_size = experiment->locator->config.text.hidden_size;
    embeddings->table = (Tensor){.values = device->is_gpu ? NULL : vectors,
                                 .row_count = (int)(byte_count / sizeof(float) / hidden_size),
                                 .column_count = hidden_size};
    if (!device->is_gpu ||
        byte_count > embeddings->device_bytes + experiment->resident_budget_bytes) {
        return;
    }
    if (byte_count > embeddings->device_bytes) {
        experiment->resident_budget_bytes -= byte_count - embeddings->device_bytes;
        device_release(device, embeddings->device_memory);
        embeddings->device_memory = device_allocate(device, byte_count);
        embeddings->device_bytes = byte_count;
    }
    device_upload(device, embeddings->device_memory, vectors, byte_count);
    embeddings->table.values = embeddings->device_memory;
}

Tensor *experiment_gather_embeddings(Tape *tape, const Experiment *experiment,
                                     EmbeddingSource source, const uint32_t *ids, int id_count,
                                     int row_count) {
    const Embeddings *embeddings = &experiment->embeddings[source];
    Tensor table = embeddings->table;
    if (table.values) {
        int32_t *rows = TAPE_ALLOC_HOST(tape, int32_t, row_count);
        for (int i = 0; i < id_count; i++) {
            rows[i] = (int32_t)embeddings->rows[ids[i]];
        }
        return op_embedding(tape, &table, rows, row_count);
    }
    size_t hidden_size = (size_t)table.column_count;
    float *vectors = TAPE_ALLOC_HOST(tape, float, row_count *hidden_size);
    for (int i = 0; i < id_count; i++) {
        memcpy(vectors + i * hidden_size, experiment_get_embedding(experiment, source, ids[i]),
               hidden_size * sizeof(float));
    }
    return tape_make_constant(tape, vectors, row_count, table.column_count);
}

static float *gather_embeddings(const Experiment *experiment, const Design *design,
                                EmbeddingSource source) {
    size_t hidden_size = (size_t)experiment->locator->config.text.hidden_size;
    float *vectors = g_new(float, design->block_count *hidden_size);
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        uint32_t id = source == SOURCE_TEXTS ? block->text_id : block->dfg_id;
        memcpy(vectors + i * hidden_size, experiment_get_embedding(experiment, source, id),
               hidden_size * sizeof(float));
    }
    return vectors;
}

Status experiment_get_block_embeddings(BlockVectors *blocks, const Experiment *experiment,
                                       const Design *design, View last_view) {
    blocks->count = (int)design->block_count;
    blocks->views[VIEW_TEXT] = gather_embeddings(experiment, design, SOURCE_TEXTS);
    if (last_view >= VIEW_LOCAL) {
        blocks->views[VIEW_LOCAL] = gather_embeddings(experiment, design, SOURCE_DFGS);
    }
    if (last_view >= VIEW_GLOBAL) {
        TRY(locator_embed_global(blocks, experiment->tape, experiment->locator, design));
    }
    return STATUS_OK;
}
