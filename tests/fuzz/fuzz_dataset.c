// Fuzzes a dataset's shard, requests or manifest. The checksum is made to match, so that content
// validation is reached. All indices that are read must be in range.
#include "tests/fuzz/fuzz.h"

#include "base/file.h"
#include "datasets/shards/manifest.h"
#include "datasets/shards/writer.h"

#include <unistd.h>

static json_t *manifest;

static void add_seeds(GPtrArray *seeds) {
    const DfgNode nodes[] = {{7, 8, NODE_INPUT, 0}, {0, 8, NODE_OPERATOR, 3}};
    Edge edges[] = {{0, 1, ROLE_DATA, TIMING_SEQUENTIAL}};
    Block blocks[] = {
        {"a.sv", "a", 2, 2, .text = "assign x = é;", .comment = "// x",
         .dfg = {nodes, edges, 2, 1}},
        {"b.sv", "b", 3, 5, .text = "assign y = x;", .comment = "", .dfg = {nodes, edges, 1, 0}}};
    Design design = {.blocks = blocks, .edges = edges, .block_count = 2, .edge_count = 1};
    Request request = {"id",
                       "commit",
                       "ip",
                       "Do this",
                       .relevant_blocks = (uint32_t[]){0, 1},
                       .relevant_count = 2,
                       .structured = "{}"};
    g_autoptr(DatasetWriter) writer = NULL;
    assert_ok(dataset_writer_open(&writer, get_temp_path("data"), BLOCK_KINDS_PAPER, 1 << 20));
    assert_ok(dataset_writer_add_request(writer, &request, &design));
    assert_ok(dataset_writer_commit(writer, NULL));
    assert_ok(manifest_read(&manifest, get_temp_path("data")));
    fuzz_add_seed_files(seeds, get_temp_path("data/*"));
}

static void check_edges(const Edge *edges, uint32_t edge_count, uint32_t node_count) {
    for (uint32_t i = 0; i < edge_count; i++) {
        assert_true(edges[i].from < node_count && edges[i].to < node_count &&
                    edges[i].role < ROLE_COUNT);
    }
}

static Status read_whole_dataset(void) {
    g_autoptr(Dataset) dataset = NULL;
    TRY(dataset_open(&dataset, get_temp_path("data")));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        g_autoptr(Design) design = NULL;
        TRY(dataset_read_snapshot(&design, dataset, request->snapshot, DESIGN_ALL_PARTS));
        assert_true(request->relevant_count > 0 && g_utf8_validate(request->text, -1, NULL));
        assert_true(request->relevant_blocks[request->relevant_count - 1] < design->block_count);
        check_edges(design->edges, design->edge_count, design->block_count);
        for (const Block *block = design->blocks; block < design->blocks + design->block_count;
             block++) {
            assert_true(g_utf8_validate(block->text, -1, NULL));
            check_edges(block->dfg.edges, block->dfg.edge_count, block->dfg.node_count);
        }
    }
    return STATUS_OK;
}

static Status try_as_dataset_file(const char *stem, const char *key, const char *format,
                                  FuzzInput input) {
    g_autoptr(GBytes) bytes = g_bytes_new_static(input.bytes, input.size);
    g_autofree char *name = manifest_format_file_name(stem, bytes);
    g_autofree char *path = g_build_filename(get_temp_path("data"), name, NULL);
    g_autoptr(json_t) modified_manifest = json_deep_copy(manifest);
    json_object_set_new(modified_manifest, key, json_pack(format, name));
    g_autofree char *text = json_to_string(modified_manifest);
    fuzz_write_file("data/" MANIFEST_NAME, (FuzzInput){text, strlen(text)});
    bool is_new = link(fuzz_write_file("input", input), path) == 0;
    Status status = read_whole_dataset();
    if (is_new) {
        unlink(path);
    }
    return status;
}

static Status run_input(FuzzInput input) {
    if (input.bytes[0] == '{') {
        fuzz_write_file("data/" MANIFEST_NAME, input);
        return read_whole_dataset();
    }
    return memmem(input.bytes, input.size, "answers", strlen("answers"))
               ? try_as_dataset_file("requests", "requests", "s", input)
               : try_as_dataset_file("shard-00000", "shards", "[s]", input);
}

const FuzzTarget fuzz_target = {add_seeds, run_input, NULL, 450};
