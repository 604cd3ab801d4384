// Snapshots are encoded a chunk at a time. Worker threads read and index the next chunks and
// extract their features, while the calling thread drives the device.
#include "trainer/locator/ranker_encoding.h"

#include "base/parallel.h"
#include "features/ranker/shortlist.h"
#include "trainer/prefetch.h"

enum { CHUNK_SNAPSHOT_COUNT = 8 };

// One query variant of a request.
typedef struct {
    char *text;
    RankerExample example;    // on the whole design
    RankerInput design_input; // owns `example.input`, unless an earlier pass computed that
    float *scores;            // the first ranker's
    RankerInput shortlist;
} EncodedQuery;

typedef struct {
    EncodedQuery *queries;
    uint32_t query_count;
    Design *design; // NULL if there is no query
    InvertedIndex *index;
    PackedGraph *graph; // only for shortlists
} SnapshotJob;

typedef struct {
    Experiment *experiment;
    Dataset *dataset;
    const RequestSet *set;
    ExampleOptions options;
    GArray *queries;        // of EncodedQuery, grouped by snapshot
    SnapshotJob *jobs;      // [set->group_count]
    uint32_t first_job;     // of the current chunk
    Prefetcher *prefetcher; // of this rank's chunks
} DatasetEncoder;

static void query_clear(EncodedQuery *query) {
    g_clear_pointer(&query->text, g_free);
    g_clear_pointer(&query->scores, g_free);
    ranker_input_clear(&query->design_input);
    ranker_input_clear(&query->shortlist);
}

static void snapshot_job_clear(SnapshotJob *job) {
    for (uint32_t i = 0; i < job->query_count; i++) {
        query_clear(&job->queries[i]);
    }
    g_clear_pointer(&job->graph, packed_graph_unref);
    g_clear_pointer(&job->index, inverted_index_free);
    g_clear_pointer(&job->design, design_free);
}

// Returns the text of a request from another IP and commit, or NULL if `set` has none.
static const char *find_out_of_domain_text(const DatasetSummary *summary, const RequestSet *set,
                                           uint32_t position) {
    const Request *request = &summary->requests[set->requests[position]];
    for (uint32_t i = 0; i < set->count; i++) {
        const Request *other =
            &summary->requests[set->requests[(position + set->count / 2 + i) % set->count]];
        if (!g_str_equal(other->ip, request->ip) && !g_str_equal(other->commit, request->commit)) {
            return other->text;
        }
    }
    return NULL;
}

static void add_query(DatasetEncoder *encoder, const char *text, RankerExample example) {
    ExampleCursor *cursor = encoder->options.design_inputs;
    if (cursor) {
        example.input = ranker_examples_get(cursor->examples, cursor->next_index++).input;
    }
    EncodedQuery query = {.text = g_strdup(text), .example = example};
    g_array_append_val(encoder->queries, query);
}

static void add_request_queries(DatasetEncoder *encoder, uint32_t position) {
    const DatasetSummary *summary = dataset_get_summary(encoder->dataset);
    ExampleOptions options = encoder->options;
    if (options.out_of_domain) {
        const char *text =
            position % 4 == 0 ? find_out_of_domain_text(summary, encoder->set, position) : NULL;
        if (text) {
            add_query(encoder, text, (RankerExample){0});
        }
        return;
    }
    uint32_t index = encoder->set->requests[position];
    const Request *request = &summary->requests[index];
    RankerExample example = {.positives = request->relevant_blocks,
                             .positive_count = request->relevant_count,
                             .trains_encoder =
                                 options.trains_encoder && options.trains_encoder[index]};
    g_autofree char *previous = NULL;
    for (QueryVariant variant = 0; variant < QUERY_VARIANT_COUNT; variant++) {
        g_autofree char *text = options.query_variants >> variant & 1U
                                    ? query_variant_extract(request->text, variant)
                                    : NULL;
        if (text && g_strcmp0(text, previous) != 0) {
            add_query(encoder, text, example);
            g_set_str(&previous, text);
        }
    }
}

static void list_queries(DatasetEncoder *encoder) {
    const RequestSet *set = encoder->set;
    for (uint32_t group = 0; group < set->group_count; group++) {
        guint first = encoder->queries->len;
        for (uint32_t i = set->offsets[group]; i < set->offsets[group + 1]; i++) {
            add_request_queries(encoder, i);
        }
        encoder->jobs[group].query_count = encoder->queries->len - first;
    }
    for (uint32_t group = 0, first = 0; first < encoder->queries->len; group++) {
        encoder->jobs[group].queries = &g_array_index(encoder->queries, EncodedQuery, first);
        first += encoder->jobs[group].query_count;
    }
}

static Status prepare_snapshot(const DatasetEncoder *encoder, uint32_t group) {
    const Experiment *experiment = encoder->experiment;
    SnapshotJob *job = &encoder->jobs[group];
    TRY(dataset_read_snapshot(
        &job->design, encoder->dataset,
        request_set_get_snapshot(encoder->set, dataset_get_summary(encoder->dataset), group),
        DESIGN_TEXTS | DESIGN_DTG));
    job->index = inverted_index_new_cached(job->design, experiment->segment_cache);
    for (uint32_t i = 0; !encoder->options.design_inputs && i < job->query_count; i++) {
        EncodedQuery *query = &job->queries[i];
        query->example.input = query->design_input =
            ranking_features_extract(job->index, query->text);
    }
    if (encoder->options.use_shortlists) {
        job->graph = feature_ranker_pack_graph(experiment->locator->cascade->ranker,
                                               experiment->device, 0, &job->queries->example.input);
    }
    return STATUS_OK;
}

// Fills the jobs of this rank's chunk in round `round`.
static Status prepare_chunk(void **, const void *state, int round) {
    const DatasetEncoder *encoder = state;
    const Communicator *ranks = encoder->experiment->group;
    uint32_t first = (uint32_t)(round * ranks->size + ranks->rank) * CHUNK_SNAPSHOT_COUNT;
    uint32_t end = MIN(first + CHUNK_SNAPSHOT_COUNT, encoder->set->group_count);
    for (uint32_t group = first; group < end; group++) {
        TRY(encoder->jobs[group].query_count > 0 ? prepare_snapshot(encoder, group) : STATUS_OK);
    }
    return STATUS_OK;
}

static Status score_queries(const SnapshotJob *job, const Experiment *experiment) {
    for (uint32_t i = 0; i < job->query_count; i++) {
        EncodedQuery *query = &job->queries[i];
        query->scores = g_new(float, job->design->block_count);
        TRY(feature_ranker_score_on_graph(query->scores, experiment->tape,
                                          experiment->locator->cascade->ranker,
                                          &query->example.input, job->graph));
    }
    return STATUS_OK;
}

static void build_shortlists(const void *argument, Chunk chunk) {
    const DatasetEncoder *encoder = argument;
    const SnapshotJob *job = &encoder->jobs[encoder->first_job + chunk.index];
    for (uint32_t i = 0; i < job->query_count; i++) {
        EncodedQuery *query = &job->queries[i];
        query->shortlist =
            shortlist_new(job->index, query->text, &query->example.input, query->scores,
                          (uint32_t)encoder->experiment->locator->cascade->shortlist_size);
    }
}

static void serialize_query(GString *bytes, const EncodedQuery *query, ExampleOptions options,
                            bool is_first_of_snapshot) {
    RankerExample example = query->example;
    if (!options.use_shortlists) {
        ranker_example_serialize(bytes, example, !is_first_of_snapshot);
        return;
    }
    g_autofree uint32_t *positives = g_new(uint32_t, example.positive_count);
    uint32_t positive_count = 0;
    for (uint32_t position = 0; position < query->shortlist.sizes.block_count; position++) {
        for (uint32_t i = 0; i < example.positive_count; i++) {
            if (example.positives[i] == query->shortlist.block_indices[position]) {
                positives[positive_count++] = position;
            }
        }
    }
    if (positive_count > 0 || options.split != SPLIT_TRAIN) {
        ranker_example_serialize(
            bytes,
            (RankerExample){query->shortlist, positives, positive_count, example.trains_encoder, 0},
            false);
    }
}

static Status encode_snapshots(GString *bytes, void *state, uint32_t first, uint32_t end) {
    DatasetEncoder *encoder = state;
    int round = (int)(first / CHUNK_SNAPSHOT_COUNT) / encoder->experiment->group->size;
    TRY(prefetcher_take(&(void *){NULL}, encoder->prefetcher, round));
    encoder->first_job = first;
    if (encoder->options.use_shortlists) {
        for (uint32_t group = first; group < end; group++) {
            TRY(score_queries(&encoder->jobs[group], encoder->experiment));
        }
        parallel_for(end - first, 1, build_shortlists, encoder);
    }
    for (SnapshotJob *job = encoder->jobs + first; job < encoder->jobs + end; job++) {
        for (uint32_t i = 0; i < job->query_count; i++) {
            serialize_query(bytes, &job->queries[i], encoder->options, i == 0);
        }
        snapshot_job_clear(job);
    }
    return STATUS_OK;
}

Status ranker_encode_dataset(RankerExamples *examples, Experiment *experiment, Dataset *dataset,
                             ExampleOptions options) {
    g_auto(RequestSet) set =
        request_set_from_splits(dataset_get_summary(dataset), 1U << options.split);
    g_autoptr(GArray) queries = g_array_new(FALSE, FALSE, sizeof(EncodedQuery));
    g_autofree SnapshotJob *jobs = g_new0(SnapshotJob, set.group_count);
    DatasetEncoder encoder = {experiment, dataset, &set, options, queries, jobs, 0, NULL};
    list_queries(&encoder);
    size_t round_count =
        divide_up(set.group_count, (size_t)experiment->group->size * CHUNK_SNAPSHOT_COUNT);
    encoder.prefetcher = prefetcher_new(prepare_chunk, g_free, &encoder, (int)round_count);
    const char *label = options.use_shortlists ? "making shortlists" : "computing signals";
    Status status =
        ranker_examples_produce(examples, experiment->group,
                                (ExampleProducer){label, set.group_count, CHUNK_SNAPSHOT_COUNT,
                                                  encode_snapshots, &encoder});
    prefetcher_free(encoder.prefetcher);
    for (uint32_t group = 0; group < set.group_count; group++) {
        snapshot_job_clear(&jobs[group]);
    }
    return status;
}
