#include "datasets/shards/export.h"

#include "base/file.h"
#include "base/output_directory.h"

static const char *const beir_qrels_names[] = {"qrels/train.tsv", "qrels/dev.tsv",
                                               "qrels/test.tsv"};

static bool is_in_split(const Request *request, Split split) {
    return split == SPLIT_COUNT || request->split == split;
}

// Prints a line for each relevant block: the request id, `separator`, the block name, `suffix`.
static void print_relevant_blocks(FILE *stream, const Dataset *dataset, Split split,
                                  const char *separator, const char *suffix) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        for (uint32_t j = 0; is_in_split(request, split) && j < request->relevant_count; j++) {
            g_autofree char *name =
                dataset_format_block_name(request->snapshot, request->relevant_blocks[j]);
            fprintf(stream, "%s%s%s%s\n", request->id, separator, name, suffix);
        }
    }
}

void export_qrels(FILE *stream, const Dataset *dataset, Split split) {
    print_relevant_blocks(stream, dataset, split, " 0 ", " 1");
}

static Status print_documents(FILE *stream, Dataset *dataset, uint32_t snapshot) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, dataset, snapshot, DESIGN_TEXTS));
    for (uint32_t i = 0; i < design->block_count; i++) {
        g_autofree char *name = dataset_format_block_name(snapshot, i);
        json_t *metadata = block_to_json(&design->blocks[i]);
        json_object_set_new(metadata, "snapshot", json_integer(snapshot));
        g_autoptr(json_t) line = json_pack("{s:s, s:s, s:s, s:o}", "_id", name, "title", "", "text",
                                           design->blocks[i].text, "metadata", metadata);
        json_print_line(stream, line);
    }
    return STATUS_OK;
}

static void print_query(FILE *stream, const Request *request) {
    g_autoptr(json_t) line = json_pack(
        "{s:o, s:o, s:{s:I, s:o, s:o}}", "_id", json_make_string(request->id), "text",
        json_make_string(request->text), "metadata", "snapshot", (json_int_t)request->snapshot,
        "commit", json_make_string(request->commit), "ip", json_make_string(request->ip));
    json_print_line(stream, line);
}

static Status open_output_file(FileWriter **out, const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *parent_directory = g_path_get_dirname(path);
    TRY(file_make_directory(parent_directory));
    return file_writer_open(out, path);
}

static Status write_beir_qrels(const char *directory, const Dataset *dataset, Split split) {
    g_autoptr(FileWriter) qrels = NULL;
    TRY(open_output_file(&qrels, directory, beir_qrels_names[split]));
    fputs("query-id\tcorpus-id\tscore\n", qrels->stream);
    print_relevant_blocks(qrels->stream, dataset, split, "\t", "\t1");
    return file_writer_commit(qrels);
}

static Status claim_beir_files(const OutputDirectory *directory, Split split) {
    const char *names[SPLIT_COUNT + 3] = {"corpus.jsonl", "queries.jsonl"};
    size_t name_count = 2;
    for (Split candidate = 0; candidate < SPLIT_COUNT; candidate++) {
        if (split == SPLIT_COUNT || split == candidate) {
            names[name_count++] = beir_qrels_names[candidate];
        }
    }
    return output_directory_claim_files(directory, "export", names, "^qrels/[a-z]+\\.tsv$");
}

Status export_beir(const char *directory, Dataset *dataset, Split split) {
    g_autoptr(OutputDirectory) output = NULL;
    TRY(output_directory_open(&output, directory));
    TRY(claim_beir_files(output, split));
    g_autoptr(FileWriter) corpus = NULL;
    g_autoptr(FileWriter) queries = NULL;
    TRY(open_output_file(&corpus, directory, "corpus.jsonl"));
    TRY(open_output_file(&queries, directory, "queries.jsonl"));
    const DatasetSummary *summary = dataset_get_summary(dataset);
    g_autofree bool *is_printed = g_new0(bool, summary->snapshot_count);
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        if (!is_in_split(request, split)) {
            continue;
        }
        print_query(queries->stream, request);
        if (!is_printed[request->snapshot]) {
            is_printed[request->snapshot] = true;
            TRY(print_documents(corpus->stream, dataset, request->snapshot));
        }
    }
    TRY(file_writer_commit(corpus));
    TRY(file_writer_commit(queries));
    for (Split candidate = 0; candidate < SPLIT_COUNT; candidate++) {
        if (split == SPLIT_COUNT || split == candidate) {
            TRY(write_beir_qrels(directory, dataset, candidate));
        }
    }
    return STATUS_OK;
}
