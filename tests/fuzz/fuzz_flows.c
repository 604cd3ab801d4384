// Fuzzes the CSV reader for network flows. Every column that is read must have one cell per row.
#include "tests/fuzz/fuzz.h"

#include "datasets/tabular/features.h"

static void add_seeds(GPtrArray *seeds) {
    fuzz_add_seed(seeds, "Size, Rate,Protocol,Size\n1,2.5,TCP,3\n4,Infinity,udp,5\n6,7e3,17,8\n");
    fuzz_add_seed(seeds, "\ufeffTitle\r\n\r\na;b;c\r\n1,5;\"x;\r\ny\";\r\n;;\r\n2;z;3\r\n");
}

static Status select_all_columns(DataFrame *frame, void *) {
    for (guint i = 0; i < frame->columns->len; i++) {
        Column *column = frame->columns->pdata[i];
        column->type = column->origin == ORIGIN_CELLS ? COLUMN_INFERRED : COLUMN_SKIPPED;
    }
    return STATUS_OK;
}

static Status run_input(FuzzInput input) {
    g_autoptr(DataFrame) frame = NULL;
    g_autoptr(GPtrArray) features = features_new();
    TRY(data_frame_read_csv(&frame, fuzz_write_file("input.csv", input), select_all_columns, NULL));
    for (guint i = 0; i + 2 < frame->columns->len; i++) {
        const Column *column = frame->columns->pdata[i];
        const GArray *cells = column->type == COLUMN_NUMERIC ? column->numbers : column->codes;
        assert_int_equal(cells->len, frame->row_locations->len);
        features_add_column(features, column);
    }
    g_auto(Samples) samples = features_extract_samples(frame, features, 2);
    assert_int_equal(samples.row_count, frame->row_locations->len);
    return STATUS_OK;
}

const FuzzTarget fuzz_target = {
    add_seeds, run_input,
    (const char *const[]){"\"", ",", ";", "\t", "\r", "\n", "1,500", "NaN", "\x01", "\x96", NULL},
    200};
