// CSV dialects, parse errors, and column typing.
#include "base/random.h"
#include "datasets/tabular/csv_file.h"
#include "datasets/tabular/features.h"
#include "tests/support/support.h"

#include <math.h>

static Status select_all_columns(DataFrame *frame, [[maybe_unused]] void *context) {
    for (guint i = 0; i < frame->columns->len; i++) {
        Column *column = frame->columns->pdata[i];
        column->type =
            column->origin == ORIGIN_CELLS && *column->key ? COLUMN_INFERRED : COLUMN_SKIPPED;
    }
    Column *label = data_frame_find_column(frame, "label");
    if (label) {
        label->type = COLUMN_LABEL;
    }
    return STATUS_OK;
}

// Formats each column as "key: cell cell ...;".
static char *format_data_frame(const DataFrame *frame) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < frame->columns->len; i++) {
        const Column *column = frame->columns->pdata[i];
        if (column->type == COLUMN_SKIPPED) {
            continue;
        }
        g_string_append_printf(text, "%s:", column->key);
        for (guint row = 0; row < frame->row_locations->len; row++) {
            if (column->type == COLUMN_NUMERIC) {
                g_string_append_printf(text, " %g",
                                       (double)g_array_index(column->numbers, float, row));
            } else {
                g_string_append_printf(text, " #%d", g_array_index(column->codes, int32_t, row));
            }
        }
        g_string_append_c(text, ';');
    }
    return g_string_free(text, FALSE);
}

TEST(test_data_frame_reads_all_dialects_equally) {
    static const struct {
        const char *text;
        int last_line;
    } files[] = {
        {"Bytes/s,Size,Size,Label\n1.5,2,3,Benign\n,-4,5,Trojan\n1000,6,7,Benign\n", 4},
        {"\ufeff Bytes/s , SIZE,Size.1, label\r\n1.5, 2 "
         ",3,BENIGN\r\nInfinity,-4,5,trojan\r\n1E3,6,7, benign",
         4},
        {"bytes_s;Size;Size;Label\n1,5;2;3;Benign\nNaN;-4;5;Trojan\n1000;6;7;Benign\n", 4},
        {"Bytes/s\tSize\tSize\tLabel\r1.5\t2\t3\tBenign\r-inf\t-4\t5\tTrojan\r1000\t6\t7\tBenign\r",
         4},
        {"Monday's flows, all of them\n\nBytes/s,Size,Size,Label\n1.5,2,3,Benign\n,,,\n  \n\n"
         "Bytes/s,Size,Size,Label\nn/a,-4,5,Trojan\n1000,6,7,Benign\nTotal,4,15,\n",
         10},
        {"Flows|||\nBytes/s|Size|Size|Label\n1.5|2|3|Benign\n|-4|5|Trojan\n1000|6|7|Benign\n", 5},
        {"\"Bytes/s\",\"Size\",\"Size\",\"Label\",\n\"1.5\",2,3,\"a, "
         "\"\"b\"\"\",\n\"\",-4,5,\"two\nlines\",\n"
         "1000,6,7,\"A, \"\"B\"\"\",\n",
         5},
        {"Bytes/s,Size,Size,Label\n1.5,2,3,Benign\n,-4,5,Web \x96 XSS\n1000,6,7,Benign\n", 4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(DataFrame) frame = NULL;
        assert_ok(data_frame_read_csv(&frame, write_temp_file("it's [a]*.csv", files[i].text),
                                      select_all_columns, NULL));
        g_autofree char *actual = format_data_frame(frame);
        assert_string_equal(actual,
                            "bytess: 1.5 nan 1000;size: 2 -4 6;size1: 3 5 7;label: #0 #1 #0;");
        assert_int_equal(g_array_index(frame->row_locations, RowLocation, 2).line,
                         files[i].last_line);
    }
}

TEST(test_csv_file_unescapes_quoted_cells) {
    static const char *const cases[][2] = {
        {"\"a,b\"", "a,b"},       {"  \"a,b\" ", "a,b"},  {"\"a\"\"b\"", "a\"b"},
        {"\"\"\"\"", "\""},       {"\"\"", ""},           {"\"a\r\nb\"", "a\r\nb"},
        {"5\" pipe", "5\" pipe"}, {"\"12\" ms", "12 ms"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("x,y,z\n1,%s,3\n4,5,6\n", cases[i][0]);
        g_autoptr(CsvFile) file = NULL;
        const Cell *cells = NULL;
        assert_ok(csv_file_open(&file, write_temp_file("quoted.csv", text)));
        assert_ok(csv_file_read_row(&cells, file));
        g_autofree char *actual = g_strndup(cells[1].text, cells[1].length);
        assert_string_equal(actual, cases[i][1]);
        assert_int_equal(*cells[2].text, '3');
    }
}

TEST(test_data_frame_reports_error_line) {
    static const char *const cases[][2] = {
        {"a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "bad.csv:4: the row has 2 cells, but the header has 3"},
        {"a,b,c\r\n1,2,3\n4,5,6\r7,8\r\n", "bad.csv:4: the row has 2 cells"},
        {"a,b,c\n1,2,3\n4,5,6,7,8\n6,7,8\n", "bad.csv:3: the row has 5 cells"},
        {"a,b\n1,2\n3,4\n5,12 ms\n",
         "bad.csv:4: column 'b' has the value '12 ms'; expected a number"},
        {"a,b\n1,\"1,500\"\n3,4\n", "bad.csv:2: in a number such as 1,500"},
        {"a;b\n0,5;4\n3;1.500\n", "bad.csv:3: in a number such as 1,500"},
        {"a,b\n1,2\n3,4,,5\n6,7\n", "bad.csv:3: the row has 4 cells"},
        {"a,b\n1,\"12\" ms\n3,4\n5,6\n", "bad.csv:2: column 'b' has the value '12 ms'"},
        {"1,2\n3,4\n", "bad.csv:1: the first row is numeric"},
        {"a,b\n1,2\n3,\"4\n5,6\n", "bad.csv:3: a quotation mark is never closed"},
        {"", "bad.csv: no table"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(DataFrame) frame = NULL;
        assert_int_equal(data_frame_read_csv(&frame, write_temp_file("bad.csv", cases[i][0]),
                                             select_all_columns, NULL),
                         STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][1]);
    }
}

TEST(test_data_frame_matches_columns_by_name) {
    write_temp_file("flows/a.csv", "Size,Protocol\n1,TCP\n2,17\n");
    write_temp_file("flows/more/b.CSV", "protocol;extra;SIZE\ntcp;x;3\nUDP;y;4\n");
    write_temp_file("flows/README.md", "not,a\ntable\n");
    g_autoptr(DataFrame) frame = NULL;
    assert_ok(data_frame_read_csv(&frame, get_temp_path("flows"), select_all_columns, NULL));
    g_autofree char *actual = format_data_frame(frame);
    assert_string_equal(actual, "size: 1 2 3 4;protocol: #0 #2 #0 #1;");

    g_autoptr(DataFrame) incomplete = NULL;
    write_temp_file("flows/z.csv", "Size,Kind\n1,2\n");
    assert_int_equal(
        data_frame_read_csv(&incomplete, get_temp_path("flows"), select_all_columns, NULL),
        STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "z.csv has no column 'Protocol'");
}

TEST(test_cell_parse_matches_strtod) {
    Random random = {3};
    for (int i = 0; i < 20000; i++) {
        double value = random_normal(&random) * pow(10, (int)random_below(&random, 30) - 10);
        g_autofree char *text =
            g_strdup_printf(i % 2 ? "%.*f" : "%.*g", (int)random_below(&random, 18), value);
        double number = 0;
        assert_true(cell_parse_number(&number, (Cell){text, (uint32_t)strlen(text)}) >=
                    CELL_INTEGER);
        assert_true((float)number == (float)g_ascii_strtod(text, NULL));
    }
}

TEST(test_data_frame_skips_units_and_totals) {
    static const char *const cases[][2] = {
        {"Size,Rate\nbytes,1/s\n5,1\n7,2\n", "size: 5 7;rate: 1 2;"},
        {"Size,Label\n-,-\n5,a\n7,b\n", "size: 5 7;label: #0 #1;"},
        {"Size,Rate\n5,1\n-,n/a\n7,2\n", "size: 5 7;rate: 1 2;"},
        {"Size,Rate\n5,1\nSubtotal,1\n7,2\nTOTAL:,3\nAverage,1.5\n", "size: 5 7;rate: 1 2;"},
        {"Kind,Size\nx,5\nx,7\n合计,12\n", "kind: #0 #0;size: 5 7;"},
        {"Kind,Size\nx,5\nx,7\n,12\n,\n", "kind: #0 #0;size: 5 7;"},
        {"Kind,Size,Rate\nx,5,1\nx,7,2\nИтого,12,3\n", "kind: #0 #0;size: 5 7;rate: 1 2;"},
        // These rows are data.
        {"Kind,Size\nx,NaN\nx,7\n", "kind: #0 #0;size: nan 7;"},
        {"Kind,Size\nx,5\nx,7\nx,12\n", "kind: #0 #0 #0;size: 5 7 12;"},
        {"Label,Size\nLow,5\nAverage,7\nTotally,9\n", "label: #0 #1 #2;size: 5 7 9;"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(DataFrame) frame = NULL;
        assert_ok(data_frame_read_csv(&frame, write_temp_file("annotated.csv", cases[i][0]),
                                      select_all_columns, NULL));
        g_autofree char *actual = format_data_frame(frame);
        assert_string_equal(actual, cases[i][1]);
    }
}

TEST(test_data_frame_merges_cicflowmeter_spellings) {
    write_temp_file("cic/a.csv", "Total Fwd Packets,Fwd Header Length,Fwd Header Length\n1,2,2\n");
    write_temp_file("cic/b.csv", "Fwd Header Len,Tot Fwd Pkts\n4,3\n");
    g_autoptr(DataFrame) frame = NULL;
    assert_ok(data_frame_read_csv(&frame, get_temp_path("cic"), select_all_columns, NULL));
    g_autofree char *actual = format_data_frame(frame);
    assert_string_equal(actual, "totalfwdpackets: 1 3;fwdheaderlength: 2 4;fwdheaderlength1: 2 4;");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_data_frame_reads_all_dialects_equally),
        cmocka_unit_test(test_csv_file_unescapes_quoted_cells),
        cmocka_unit_test(test_data_frame_reports_error_line),
        cmocka_unit_test(test_data_frame_matches_columns_by_name),
        cmocka_unit_test(test_cell_parse_matches_strtod),
        cmocka_unit_test(test_data_frame_skips_units_and_totals),
        cmocka_unit_test(test_data_frame_merges_cicflowmeter_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
