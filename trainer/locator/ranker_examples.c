#include "trainer/locator/ranker_examples.h"

#include "base/file.h"
#include "base/log.h"
#include "trainer/stop.h"

#include <errno.h>
#include <string.h>

struct RankerExamples {
    FILE *file;
    GMappedFile *mapping;
    GArray *offsets;   // of size_t: the byte offset of each example
    GArray *graph_ids; // of uint32_t: the example that stores each one's edges
    size_t size;
};

// In the file, this header is followed by the example's relevant blocks and its RankerInput.
typedef struct {
    RankerInputSizes sizes;
    uint32_t positive_count, trains_encoder, shares_edges;
} ExampleHeader;

static Status report_write_error(void) {
    return error_failed("cannot write the ranking features to a temporary file: %s",
                        g_strerror(errno));
}

Status ranker_examples_new(RankerExamples **out) {
    int descriptor = -1;
    TRY(file_open_temporary(&descriptor));
    *out = g_new0(RankerExamples, 1);
    (*out)->file = fdopen(descriptor, "w+");
    (*out)->offsets = g_array_new(FALSE, FALSE, sizeof(size_t));
    (*out)->graph_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return STATUS_OK;
}

void ranker_examples_free(RankerExamples *examples) {
    g_clear_pointer(&examples->mapping, g_mapped_file_unref);
    fclose(examples->file);
    g_array_unref(examples->offsets);
    g_array_unref(examples->graph_ids);
    g_free(examples);
}

static ExampleHeader read_header(const char *bytes) {
    ExampleHeader header;
    memcpy(&header, bytes, sizeof header);
    return header;
}

// The result has no edges if it shares them.
static RankerExample decode_example(const char *bytes) {
    ExampleHeader header = read_header(bytes);
    const uint32_t *positives = (const uint32_t *)(bytes + sizeof header);
    return (RankerExample){ranker_input_make_view(header.sizes, positives + header.positive_count),
                           positives, header.positive_count, header.trains_encoder, 0};
}

// The edges are the first array in an input's memory.
void ranker_example_serialize(GString *bytes, RankerExample example, bool shares_edges) {
    ExampleHeader header = {example.input.sizes, example.positive_count, example.trains_encoder,
                            shares_edges};
    size_t omitted_bytes = shares_edges ? header.sizes.edge_count * sizeof(Edge) : 0;
    header.sizes.edge_count = shares_edges ? 0 : header.sizes.edge_count;
    g_string_append_len(bytes, (const char *)&header, sizeof header);
    g_string_append_len(bytes, (const char *)example.positives,
                        (gssize)(example.positive_count * sizeof(uint32_t)));
    g_string_append_len(bytes, (const char *)example.input.memory + omitted_bytes,
                        (gssize)(example.input.byte_count - omitted_bytes));
}

static Status append_examples(RankerExamples *examples, const GString *bytes) {
    uint32_t graph_id = 0;
    for (const char *next = bytes->str; next < bytes->str + bytes->len;) {
        size_t start = examples->size + (size_t)(next - bytes->str);
        graph_id = read_header(next).shares_edges ? graph_id : examples->offsets->len;
        g_array_append_val(examples->offsets, start);
        g_array_append_val(examples->graph_ids, graph_id);
        RankerInput input = decode_example(next).input;
        next = (const char *)input.memory + input.byte_count;
    }
    examples->size += bytes->len;
    return fwrite(bytes->str, 1, bytes->len, examples->file) == bytes->len ? STATUS_OK
                                                                           : report_write_error();
}

Status ranker_examples_produce(RankerExamples *examples, Communicator *group,
                               ExampleProducer producer) {
    Progress progress = progress_start(producer.label, 0, producer.item_count);
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t round_start = 0; round_start < producer.item_count;
         round_start += group->size * producer.chunk_size) {
        uint32_t first = round_start + group->rank * producer.chunk_size;
        uint32_t end = MIN(first + producer.chunk_size, producer.item_count);
        g_string_truncate(bytes, 0);
        TRY(stop_check(group));
        TRY(first < end ? producer.encode_items(bytes, producer.state, first, end) : STATUS_OK);
        TRY(comm_all_gather(group, bytes));
        TRY(append_examples(examples, bytes));
        progress_update(&progress, round_start, NULL);
    }
    progress_finish(&progress);
    if (fflush(examples->file) != 0) {
        return report_write_error();
    }
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&examples->mapping, g_mapped_file_unref);
    examples->mapping = g_mapped_file_new_from_fd(fileno(examples->file), FALSE, &error);
    return error ? error_failed("%s", error->message) : STATUS_OK;
}

typedef struct {
    const Experiment *experiment;
    const RankerExamples *source;
} TextFeatureContext;

static Status encode_with_text_features(GString *bytes, void *state, uint32_t first, uint32_t end) {
    const TextFeatureContext *context = state;
    const Experiment *experiment = context->experiment;
    for (uint32_t index = first; index < end; index++) {
        RankerExample example = ranker_examples_get(context->source, (int)index);
        g_auto(RankerInput) text_input = {0};
        TRY(text_view_embed_shortlist(&text_input, experiment->tape,
                                      experiment->locator->cascade->text, &example.input,
                                      !example.trains_encoder));
        example.input = text_input;
        ranker_example_serialize(bytes, example, false);
    }
    return STATUS_OK;
}

Status ranker_examples_add_text_features(RankerExamples *examples, Experiment *experiment) {
    g_autoptr(RankerExamples) encoded = NULL;
    TRY(ranker_examples_new(&encoded));
    TextFeatureContext context = {experiment, examples};
    TRY(ranker_examples_produce(encoded, experiment->group,
                                (ExampleProducer){"reading shortlists", examples->offsets->len, 1,
                                                  encode_with_text_features, &context}));
    RankerExamples source = *examples;
    *examples = *encoded;
    *encoded = source;
    return STATUS_OK;
}

int ranker_examples_count(const RankerExamples *examples) {
    return (int)examples->offsets->len;
}

static RankerExample decode_stored_example(const RankerExamples *examples, uint32_t index) {
    return decode_example(g_mapped_file_get_contents(examples->mapping) +
                          g_array_index(examples->offsets, size_t, index));
}

RankerExample ranker_examples_get(const RankerExamples *examples, int index) {
    RankerExample example = decode_stored_example(examples, (uint32_t)index);
    example.graph_id = g_array_index(examples->graph_ids, uint32_t, index);
    RankerInput source = decode_stored_example(examples, example.graph_id).input;
    example.input.edges = source.edges;
    example.input.sizes.edge_count = source.sizes.edge_count;
    return example;
}
