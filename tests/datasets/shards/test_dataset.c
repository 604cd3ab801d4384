// Round trips of random datasets, rejection of corrupt ones, and preservation of other files.
#include "base/file.h"
#include "base/random.h"
#include "datasets/shards/writer.h"
#include "tests/support/support.h"

enum {
    REQUEST_COUNT = 40,
    DESIGN_COUNT = 25,
    CONTENT_COUNT = 60,
    SMALL_SHARD_BYTES = 40000,
    LARGE_SHARD_BYTES = 1 << 30
};

// Returns memory whose padding differs from call to call, as the front end's may.
static void *allocate_dirty(Design *owner, size_t size) {
    static uint8_t fill_byte;
    return memset(design_adopt_memory(owner, g_malloc(size + 1)), ++fill_byte, size);
}

static Edge *make_random_edges(Design *owner, Random *random, uint32_t count, uint32_t node_count) {
    Edge *edges = allocate_dirty(owner, count * sizeof *edges);
    for (Edge *edge = edges; edge < edges + count; edge++) {
        edge->from = random_below(random, node_count);
        edge->to = random_below(random, node_count);
        edge->role = random_below(random, ROLE_COUNT);
        edge->timing = random_below(random, TIMING_COUNT);
    }
    return edges;
}

static Dfg make_dfg(Design *owner, uint32_t content) {
    Random random = {content};
    DfgNode *nodes = allocate_dirty(owner, content * sizeof *nodes);
    for (DfgNode *node = nodes; node < nodes + content; node++) {
        node->name_hash = random_next(&random);
        node->width = random_below(&random, 65);
        node->category = random_below(&random, NODE_CATEGORY_COUNT);
        node->operator_type = random_below(&random, MAX_OPERATOR_TYPES);
    }
    return (Dfg){nodes, make_random_edges(owner, &random, content / 2, content), content,
                 content / 2};
}

static Design *make_design(uint32_t seed) {
    Random random = {seed};
    Design *design = design_new();
    design->block_count = 2 + random_below(&random, 80);
    design->blocks = g_new(Block, design->block_count);
    for (uint32_t i = 0; i < design->block_count; i++) {
        uint32_t content = random_below(&random, CONTENT_COUNT);
        design->blocks[i] = (Block){
            .file = design_adopt_memory(design, g_strdup_printf("rtl/fü %u.sv", seed + i / 9)),
            .module = i % 4 ? "unit" : "",
            .first_line = i + 1,
            .last_line = i + 1 + content,
            .kind = random_below(&random, BLOCK_KIND_COUNT),
            .text = design_adopt_memory(design, g_strnfill(content, 'x')),
            .comment = design_adopt_memory(design, g_strnfill(random_below(&random, 500), '/')),
            .token_hash = random_next(&random),
            .dfg = make_dfg(design, content)};
    }
    design->edge_count = seed % 5 ? random_below(&random, 6000) : 0;
    design->edges =
        g_memdup2(make_random_edges(design, &random, design->edge_count, design->block_count),
                  design->edge_count * sizeof(Edge));
    return design;
}

static Status add_request(DatasetWriter *writer, uint32_t index, const Design *design,
                          uint32_t relevant_block) {
    g_autofree char *id = g_strdup_printf("request-%u", index);
    Request request = {id,
                       "commit",
                       "ip",
                       "Do\nthis",
                       (int64_t)index - 5,
                       index % SPLIT_COUNT,
                       0,
                       (uint32_t[]){0, relevant_block},
                       2,
                       .structured = NULL};
    return dataset_writer_add_request(writer, &request, design);
}

static DatasetWriter *start_dataset(const char *directory, uint32_t request_count,
                                    size_t shard_bytes) {
    DatasetWriter *writer = NULL;
    assert_ok(dataset_writer_open(&writer, directory, BLOCK_KINDS_PAPER, shard_bytes));
    for (uint32_t i = 0; i < request_count; i++) {
        g_autoptr(Design) design = make_design(i % DESIGN_COUNT);
        assert_ok(add_request(writer, i, design, design->block_count - 1));
    }
    return writer;
}

static const char *write_dataset(const char *name, uint32_t request_count, size_t shard_bytes) {
    g_autoptr(DatasetWriter) writer =
        start_dataset(get_temp_path(name), request_count, shard_bytes);
    assert_ok(dataset_writer_commit(writer, NULL));
    return get_temp_path(name);
}

static void assert_same_edges(const Edge *a, const Edge *b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        assert_memory_equal(&a[i], &b[i], offsetof(Edge, timing) + 1);
    }
}

static void assert_same_block(const Block *a, const Block *b) {
    assert_string_equal(a->file, b->file);
    assert_string_equal(a->module, b->module);
    assert_string_equal(a->text, b->text);
    assert_string_equal(a->comment, b->comment);
    assert_true(a->first_line == b->first_line && a->last_line == b->last_line);
    assert_true(a->kind == b->kind && a->token_hash == b->token_hash);
    assert_true(a->dfg.node_count == b->dfg.node_count && a->dfg.edge_count == b->dfg.edge_count);
    for (uint32_t i = 0; i < a->dfg.node_count; i++) {
        assert_memory_equal(&a->dfg.nodes[i], &b->dfg.nodes[i],
                            offsetof(DfgNode, operator_type) + 1);
    }
    assert_same_edges(a->dfg.edges, b->dfg.edges, a->dfg.edge_count);
}

static void check_request(Dataset *dataset, uint32_t index) {
    const Request *request = &dataset_get_summary(dataset)->requests[index];
    g_autoptr(Design) expected = make_design(index % DESIGN_COUNT);
    g_autoptr(Design) design = NULL;
    assert_string_equal(request->text, "Do\nthis");
    assert_true(request->time == (int64_t)index - 5 && request->split == index % SPLIT_COUNT);
    assert_int_equal(request->relevant_blocks[1], expected->block_count - 1);
    assert_ok(dataset_read_snapshot(&design, dataset, request->snapshot, DESIGN_ALL_PARTS));
    assert_int_equal(design->block_count, expected->block_count);
    assert_int_equal(design->edge_count, expected->edge_count);
    assert_same_edges(design->edges, expected->edges, design->edge_count);
    for (uint32_t i = 0; i < design->block_count; i++) {
        assert_same_block(&design->blocks[i], &expected->blocks[i]);
    }
}

static size_t count_files(const char *directory) {
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(entries)) {
        count++;
    }
    return count;
}

static char *read_dataset_hash(const char *directory) {
    g_autoptr(Dataset) dataset = NULL;
    assert_ok(dataset_open(&dataset, directory));
    return g_strdup(dataset_get_summary(dataset)->hash);
}

TEST(test_dataset_round_trips_deduplicated) {
    const char *directory = write_dataset("many", REQUEST_COUNT, SMALL_SHARD_BYTES);
    assert_true(count_files(directory) > 10);
    g_autoptr(Dataset) dataset = NULL;
    assert_ok(dataset_open(&dataset, directory));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    assert_int_equal(summary->request_count, REQUEST_COUNT);
    assert_int_equal(summary->snapshot_count, DESIGN_COUNT);
    assert_int_equal(summary->text_count, CONTENT_COUNT);
    assert_int_equal(summary->dfg_count, CONTENT_COUNT);
    assert_int_equal(summary->kinds, BLOCK_KINDS_PAPER);
    for (uint32_t i = 0; i < REQUEST_COUNT; i++) {
        check_request(dataset, i * 7 % REQUEST_COUNT);
    }
    g_autoptr(Design) without_parts = NULL;
    const char *text = NULL;
    assert_ok(dataset_read_snapshot(&without_parts, dataset, 1, 0));
    assert_true(!without_parts->blocks[1].text && !without_parts->blocks[1].comment &&
                without_parts->edge_count == 0);
    assert_ok(dataset_read_text(&text, without_parts, dataset, without_parts->blocks[1].text_id));
    assert_int_equal(strlen(text),
                     without_parts->blocks[1].last_line - without_parts->blocks[1].first_line);
    assert_int_equal(dataset_read_text(&text, without_parts, dataset, CONTENT_COUNT),
                     STATUS_BAD_INPUT);
}

TEST(test_dataset_hash_depends_only_on_content) {
    g_autofree char *single_shard_hash =
        read_dataset_hash(write_dataset("whole", REQUEST_COUNT, LARGE_SHARD_BYTES));
    g_autofree char *multi_shard_hash =
        read_dataset_hash(write_dataset("cut", REQUEST_COUNT, SMALL_SHARD_BYTES));
    g_autofree char *shorter_hash =
        read_dataset_hash(write_dataset("shorter", REQUEST_COUNT - 1, LARGE_SHARD_BYTES));
    assert_string_equal(single_shard_hash, multi_shard_hash);
    assert_string_not_equal(single_shard_hash, shorter_hash);
    process_result_free(run_process_ok("diff", "-r", get_temp_path("whole"),
                                       write_dataset("again", REQUEST_COUNT, LARGE_SHARD_BYTES)));
}

TEST(test_dataset_reports_corrupt_files) {
    const char *cases[][2] = {
        {"truncate -s -1 shard-00001*", "shard-00001"},
        {"printf '?' | dd of=$(ls requests*) bs=1 seek=3000 conv=notrunc", "checksum mismatch"},
        {"rm shard-00000*", "No such file"},
        {"rm manifest.json", "not a dataset"},
        {"truncate -s 30 manifest.json", "manifest.json:"},
        {"sed -i /shard-00000/d manifest.json", "expected a name that starts with shard-00000"},
        {"sed -i 's/\"version\": 2/\"version\": 99/' manifest.json", "mine it again"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strdup_printf("corrupt-%zu", i);
        g_autofree char *script = g_strconcat("cd \"$0\" && ", cases[i][0], NULL);
        process_result_free(run_process_ok("sh", "-c", script, write_dataset(name, 5, 1)));
        g_autoptr(Dataset) dataset = NULL;
        assert_int_equal(dataset_open(&dataset, get_temp_path(name)), STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][1]);
    }
}

// Invalid content with valid checksums, as a faulty writer would produce.
TEST(test_dataset_rejects_out_of_range_values) {
    for (int fault = 0; fault < 7; fault++) {
        g_autoptr(Design) design = make_design(1);
        design->blocks[0].dfg = make_dfg(design, 4);
        design->blocks[0].kind = fault == 0 ? BLOCK_KIND_COUNT : BLOCK_ASSIGN;
        design->blocks[0].text = fault == 1 ? "\xff" : "text";
        design->blocks[0].comment = fault == 6 ? "\xff" : "";
        design->edges[0].to = fault == 2 ? design->block_count : 0;
        ((Edge *)design->blocks[0].dfg.edges)->role = fault == 3 ? ROLE_COUNT : 0;
        ((DfgNode *)design->blocks[0].dfg.nodes)->operator_type =
            fault == 4 ? MAX_OPERATOR_TYPES : 0;
        g_autoptr(DatasetWriter) writer =
            start_dataset(get_temp_path("faulty"), 0, LARGE_SHARD_BYTES);
        assert_ok(add_request(writer, 0, design, fault == 5 ? design->block_count : 1));
        assert_ok(dataset_writer_commit(writer, NULL));
        g_autoptr(Dataset) dataset = NULL;
        g_autoptr(Design) read = NULL;
        Status status = dataset_open(&dataset, get_temp_path("faulty"));
        status = status ? status : dataset_read_snapshot(&read, dataset, 0, DESIGN_ALL_PARTS);
        assert_int_equal(status, STATUS_BAD_INPUT);
        assert_contains(error_get_message(), "is corrupt");
    }
}

TEST(test_dataset_writer_replaces_atomically) {
    const char *notes = write_temp_file("shared/shard-notes.h5", "mine");
    const char *directory = write_dataset("shared", 3, 1);
    g_autofree char *before = read_dataset_hash(directory);
    size_t file_count = count_files(directory);

    DatasetWriter *abandoned = start_dataset(directory, 8, 1);
    DatasetWriter *second_writer = NULL;
    assert_int_equal(dataset_writer_open(&second_writer, directory, 1, 1), STATUS_FAILED);
    assert_contains(error_get_message(), "another command");
    g_autofree char *during = read_dataset_hash(directory);
    dataset_writer_free(abandoned);
    g_autofree char *after = read_dataset_hash(directory);
    assert_string_equal(during, before);
    assert_string_equal(after, before);
    assert_int_equal(count_files(directory), file_count);

    g_autofree char *replaced = read_dataset_hash(write_dataset("shared", 8, LARGE_SHARD_BYTES));
    assert_string_not_equal(replaced, before);
    assert_int_equal(count_files(directory), 4);
    assert_true(file_exists(notes));
}

TEST(test_dataset_writer_preserves_foreign_manifest) {
    const char *path = write_temp_file("site/manifest.json", "{\"name\": \"site\"}");
    DatasetWriter *writer = NULL;
    assert_int_equal(dataset_writer_open(&writer, get_temp_path("site"), 1, 1), STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "choose another directory");
    assert_int_equal(dataset_writer_open(&writer, path, 1, 1), STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "not a directory");
    assert_true(file_exists(path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dataset_round_trips_deduplicated),
        cmocka_unit_test(test_dataset_hash_depends_only_on_content),
        cmocka_unit_test(test_dataset_reports_corrupt_files),
        cmocka_unit_test(test_dataset_rejects_out_of_range_values),
        cmocka_unit_test(test_dataset_writer_replaces_atomically),
        cmocka_unit_test(test_dataset_writer_preserves_foreign_manifest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
