// Computes an experiment's Embeddings. The work proceeds in fixed-size rounds that the ranks split
// evenly, so the embeddings are bitwise identical wherever a job was interrupted.
#include "base/file.h"
#include "base/log.h"
#include "trainer/locator/experiment.h"
#include "trainer/lock.h"
#include "trainer/prefetch.h"
#include "trainer/stop.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>
#include <xxhash.h>

enum { CPU_CHUNK_ROWS = 512, GPU_CHUNK_ROWS = 8192 }; // rows per rank per round

static const char *const progress_labels[] = {"embedding requests", "embedding block texts",
                                              "embedding block graphs"};

typedef struct {
    Experiment *experiment;
    EmbeddingSource source;
    GArray *ids;    // of uint32_t, in row order
    int descriptor; // -1 on a rank that does not write
    const char *path;
    bool resumable;
} EmbedJob;

static uint32_t count_source_items(const Experiment *experiment, EmbeddingSource source) {
    const DatasetSummary *summary = experiment->summary;
    uint32_t counts[] = {summary->request_count, experiment_count_texts(experiment),
                         summary->dfg_count};
    return counts[source];
}

static size_t get_row_size(const Experiment *experiment) {
    return experiment->locator->config.text.hidden_size * sizeof(float);
}

static size_t get_round_rows(const Experiment *experiment) {
    size_t chunk_rows = experiment->device->is_gpu ? GPU_CHUNK_ROWS : CPU_CHUNK_ROWS;
    return chunk_rows * experiment->group->size;
}

// Discards the old embeddings, assigns a row to each id marked in `needed` (all if NULL), and
// returns those ids.
static GArray *assign_rows(Experiment *experiment, EmbeddingSource source, const bool *needed) {
    Embeddings *embeddings = &experiment->embeddings[source];
    uint32_t count = count_source_items(experiment, source);
    g_clear_pointer(&embeddings->file, g_mapped_file_unref);
    embeddings->rows = g_renew(uint32_t, embeddings->rows, count);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 0; id < count; id++) {
        embeddings->rows[id] = ids->len;
        if (!needed || needed[id]) {
            g_array_append_val(ids, id);
        }
    }
    return ids;
}

// This rank's share of a round.
typedef struct {
    size_t round_row_count, first_row, row_count;
    Design *owner;
    const char **texts; // [row_count], or NULL
    Dfg *dfgs;          // likewise
} RoundInputs;

static void round_inputs_free(void *memory) {
    RoundInputs *inputs = memory;
    design_free(inputs->owner);
    g_free((void *)inputs->texts);
    g_free(inputs->dfgs);
    g_free(inputs);
}

// Runs on a worker thread.
static Status read_round_inputs(void **prepared, const void *state, int round) {
    const EmbedJob *job = state;
    Experiment *experiment = job->experiment;
    const Communicator *group = experiment->group;
    size_t round_start = round * get_round_rows(experiment);
    size_t round_row_count = MIN(job->ids->len - round_start, get_round_rows(experiment));
    size_t first_row = round_row_count * group->rank / group->size;
    size_t count = round_row_count * (group->rank + 1) / group->size - first_row;
    RoundInputs *inputs = *prepared = g_new(RoundInputs, 1);
    *inputs = (RoundInputs){round_row_count,
                            first_row,
                            count,
                            design_new(),
                            g_new(const char *, job->source == SOURCE_DFGS ? 0 : count),
                            g_new(Dfg, job->source == SOURCE_DFGS ? count : 0)};
    for (size_t i = 0; i < count; i++) {
        uint32_t id = g_array_index(job->ids, uint32_t, round_start + first_row + i);
        if (job->source == SOURCE_DFGS) {
            TRY(experiment_read_dfg(&inputs->dfgs[i], inputs->owner, experiment, id));
        } else if (job->source == SOURCE_TEXTS) {
            TRY(experiment_read_text(&inputs->texts[i], inputs->owner, experiment, id));
        } else {
            inputs->texts[i] = experiment->summary->requests[id].text;
        }
    }
    return STATUS_OK;
}

static Status embed_inputs(float *vectors, const EmbedJob *job, const RoundInputs *inputs) {
    Experiment *experiment = job->experiment;
    if (job->source == SOURCE_DFGS) {
        return local_encoder_embed(vectors, experiment->tape, &experiment->locator->local,
                                   inputs->dfgs, inputs->row_count);
    }
    return text_encoder_embed_as(vectors, experiment->tape, experiment->locator->text,
                                 job->source == SOURCE_TEXTS ? TEXT_DOCUMENT : TEXT_QUERY,
                                 inputs->texts, inputs->row_count);
}

static Status write_rows(const EmbedJob *job, const char *bytes, size_t first_row,
                         size_t row_count) {
    size_t start = first_row * get_row_size(job->experiment);
    size_t size = row_count * get_row_size(job->experiment);
    for (size_t bytes_written = 0; bytes_written < size;) {
        ssize_t written = pwrite(job->descriptor, bytes + bytes_written, size - bytes_written,
                                 (off_t)(start + bytes_written));
        if (written < 0) {
            return file_report_write_error(job->path);
        }
        bytes_written += (size_t)written;
    }
    return job->resumable && fdatasync(job->descriptor) != 0 ? file_report_write_error(job->path)
                                                             : STATUS_OK;
}

static Status embed_remaining_rows(const EmbedJob *job, size_t completed_rows) {
    Communicator *group = job->experiment->group;
    size_t total_rows = job->ids->len;
    size_t row_size = get_row_size(job->experiment);
    Progress progress =
        progress_start(progress_labels[job->source], (int64_t)completed_rows, (int64_t)total_rows);
    size_t round_rows = get_round_rows(job->experiment);
    g_autoptr(Prefetcher) prefetcher =
        prefetcher_new(read_round_inputs, round_inputs_free, job,
                       (int)((total_rows + round_rows - 1) / round_rows));
    while (completed_rows < total_rows) {
        TRY(stop_check(group));
        void *prepared = NULL;
        TRY(prefetcher_take(&prepared, prefetcher, (int)(completed_rows / round_rows)));
        const RoundInputs *inputs = prepared;
        size_t row_count = inputs->round_row_count;
        g_autofree char *vectors = g_malloc0(row_count * row_size);
        TRY(embed_inputs((float *)(vectors + inputs->first_row * row_size), job, inputs));
        TRY(comm_all_reduce_or(group, vectors, row_count * row_size));
        if (job->descriptor >= 0) {
            TRY(write_rows(job, vectors, completed_rows, row_count));
        }
        completed_rows += row_count;
        progress_update(&progress, (int64_t)completed_rows, NULL);
    }
    progress_finish(&progress);
    return STATUS_OK;
}

static Status write_embedding_file(EmbedJob job, const char *path) {
    Communicator *group = job.experiment->group;
    g_autofree char *partial_path = g_strconcat(path, ".unfinished", NULL);
    g_autofd int descriptor = -1;
    uint64_t completed_rows = 0;
    if (comm_is_root(group)) {
        descriptor = open(partial_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        off_t size = descriptor >= 0 ? lseek(descriptor, 0, SEEK_END) : -1;
        if (size < 0) {
            return file_report_write_error(partial_path);
        }
        size_t round_rows = get_round_rows(job.experiment);
        completed_rows = (size_t)size / get_row_size(job.experiment) / round_rows * round_rows;
    }
    TRY(comm_broadcast(group, &completed_rows, sizeof completed_rows));
    job.descriptor = descriptor;
    job.path = partial_path;
    job.resumable = true;
    TRY(embed_remaining_rows(&job, completed_rows));
    if (comm_is_root(group)) {
        TRY(file_commit(partial_path, path));
    }
    return comm_barrier(group);
}

static Status mark_needed_ids(bool *needed, Experiment *experiment, EmbeddingSource source,
                              const RequestSet *requests) {
    if (source == SOURCE_REQUESTS) {
        for (uint32_t i = 0; i < requests->count; i++) {
            needed[requests->requests[i]] = true;
        }
        return STATUS_OK;
    }
    Communicator *group = experiment->group;
    for (uint32_t i = group->rank; i < requests->group_count; i += group->size) {
        g_autoptr(Design) design = NULL;
        TRY(experiment_read_snapshot(
            &design, experiment, request_set_get_snapshot(requests, experiment->summary, i), 0));
        for (uint32_t j = 0; j < design->block_count; j++) {
            const Block *block = &design->blocks[j];
            needed[source == SOURCE_TEXTS ? block->text_id : block->dfg_id] = true;
        }
    }
    return comm_all_reduce_or(group, needed, count_source_items(experiment, source));
}

// Selects all ids if `requests` is NULL.
static Status select_ids(GArray **ids, Experiment *experiment, EmbeddingSource source,
                         const RequestSet *requests) {
    g_autofree bool *needed = NULL;
    if (requests) {
        needed = g_new0(bool, count_source_items(experiment, source) + 1);
        TRY(mark_needed_ids(needed, experiment, source, requests));
    }
    *ids = assign_rows(experiment, source, needed);
    return STATUS_OK;
}

Status experiment_embed_temporary(Experiment *experiment, EmbeddingSource source,
                                  const RequestSet *requests) {
    g_autoptr(GArray) ids = NULL;
    TRY(select_ids(&ids, experiment, source, requests));
    g_autofd int descriptor = -1;
    TRY(file_open_temporary(&descriptor));
    TRY(embed_remaining_rows(
        &(EmbedJob){experiment, source, ids, descriptor, g_get_tmp_dir(), false}, 0));
    g_autoptr(GError) error = NULL;
    experiment->embeddings[source].file = g_mapped_file_new_from_fd(descriptor, FALSE, &error);
    if (error) {
        return error_failed("%s", error->message);
    }
    experiment_upload_embeddings(experiment, source);
    return STATUS_OK;
}

Status experiment_embed_sources(Experiment *experiment, const RequestSet *requests) {
    const LocatorConfig *config = &experiment->locator->config;
    TRY(experiment_apply_text_context(experiment));
    for (EmbeddingSource source = 0; source < SOURCE_COUNT; source++) {
        if (locator_config_has_component(config, source == SOURCE_DFGS ? COMPONENT_LOCAL
                                                                       : COMPONENT_TEXT)) {
            TRY(experiment_embed_temporary(experiment, source, requests));
        }
    }
    return STATUS_OK;
}

// The name covers all inputs of the file's content except the encoder, which the directory
// identifies.
static char *make_file_name(const Experiment *experiment, EmbeddingSource source,
                            const GArray *ids) {
    static const char *const names[] = {"requests", "texts", "dfgs"};
    GString *name = g_string_new(NULL);
    g_string_printf(name, "%s-%s", names[source], experiment->summary->hash);
    if (ids->len < count_source_items(experiment, source)) {
        g_string_append_printf(name, "-%016" G_GINT64_MODIFIER "x",
                               (guint64)XXH3_64bits(ids->data, ids->len * sizeof(uint32_t)));
    }
    if (experiment->anonymized && source != SOURCE_REQUESTS) {
        g_string_append(name, "-anonymised");
    }
    return g_string_free(g_string_append(name, ".f32"), FALSE);
}

Status experiment_embed_cached(Experiment *experiment, EmbeddingSource source,
                               const RequestSet *requests, const char *directory) {
    g_autoptr(GArray) ids = NULL;
    TRY(select_ids(&ids, experiment, source, requests));
    g_autofree char *name = make_file_name(experiment, source, ids);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    bool finished = false;
    TRY(lock_check_file_exists(&finished, experiment->group, path));
    if (!finished) {
        TRY(write_embedding_file((EmbedJob){.experiment = experiment, .source = source, .ids = ids},
                                 path));
    }
    GMappedFile **file = &experiment->embeddings[source].file;
    TRY(file_map(file, path));
    if (g_mapped_file_get_length(*file) != ids->len * get_row_size(experiment)) {
        return error_input("%s has %zu bytes, expected %zu; remove it to recompute the embeddings",
                           path, g_mapped_file_get_length(*file),
                           ids->len * get_row_size(experiment));
    }
    experiment_upload_embeddings(experiment, source);
    return STATUS_OK;
}
