// Writes fake run directories, and reads the tables that `rtlens report` makes from them.
#pragma once

#include "tests/support/support.h"

#include <math.h>

typedef struct {
    const char *directory; // relative to the scratch directory
    const char *name;      // may be NULL
    int seed, fold;
    double lr;
    bool is_anonymized;
    const char *model,
        *bm25; // one digit per request: the rank of its relevant block, or - to omit the request
    const char *started, *data_hash; // may be NULL
} FakeRun;

static inline const char *write_json_lines_file(const char *directory, const char *name,
                                                json_t *lines) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_append_line(text, json_array_get(lines, i));
    }
    json_decref(lines);
    return write_temp_file(path, text->str);
}

// Each request belongs to a different IP.
static inline void write_fake_run(FakeRun fake) {
    json_t *lines = json_array();
    for (int i = 0; fake.model[i]; i++) {
        g_autofree char *id = g_strdup_printf("r%d", i);
        if (fake.model[i] != '-') {
            json_array_append_new(
                lines,
                json_pack(
                    "{s:s, s:s, s:s, s:i, s:{s:[i], s:[i]}, s:{s:i, s:i}, s:[f, f, f], s:[s, s]}",
                    "id", id, "ip", id, "split", "test", "candidates", 9, "ranks", "model",
                    fake.model[i] - '0', "bm25", fake.bm25[i] - '0', "within_200_lines", "model", 1,
                    "bm25", 0, "router", i / 10.0, i * i / 100.0, 1 - i / 10.0 - i * i / 100.0,
                    "keywords", id, "module"));
        }
    }
    write_json_lines_file(fake.directory, "ranks.jsonl", lines);
    write_json_lines_file(fake.directory, "results.json",
                          json_pack("[{s:i, s:s*, s:b, s:s, s:{s:{}}}]", "version", 1, "name",
                                    fake.name, "anonymised", fake.is_anonymized, "data_hash",
                                    fake.data_hash ? fake.data_hash : "ab", "rankers", "bm25"));
    write_json_lines_file(fake.directory, "run.json",
                          json_pack("[{s:s, s:s*, s:{s:i, s:i, s:f}}]", "data", "data/chip",
                                    "started", fake.started, "identity", "seed", fake.seed,
                                    "folds.index", fake.fold, "lr", fake.lr));
}

// Runs `rtlens report` on the scratch directory `directory`, with output in DIRECTORY-report, and
// returns all table rows.
static inline json_t *run_report(const char *directory) {
    g_autofree char *output_directory = g_strconcat(get_temp_path(directory), "-report", NULL);
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "report", get_temp_path(directory),
                                                     "--out", output_directory, "--format", "json");
    return parse_json_lines(result->out);
}

// Returns the first row of `table` with a cell equal to `text`, or NULL.
static inline const json_t *find_row(const json_t *rows, const char *table, const char *text) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *line = json_array_get(rows, i);
        const char *column = NULL;
        json_t *cell = NULL;
        json_object_foreach(json_object_get(line, "row"), column, cell) {
            if (g_str_equal(json_string_value(json_object_get(line, "table")), table) &&
                g_strcmp0(json_string_value(cell), text) == 0) {
                return json_object_get(line, "row");
            }
        }
    }
    return NULL;
}

#define assert_cell(row, column, expected)                                                         \
    do {                                                                                           \
        assert_true(json_is_number(json_object_get(row, column)));                                 \
        assert_double_equal(json_number_value(json_object_get(row, column)), expected, 1e-6);      \
    } while (0)

#define assert_cell_text(row, column, expected)                                                    \
    assert_true(g_strcmp0(json_string_value(json_object_get(row, column)), expected) == 0)
