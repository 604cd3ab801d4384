#include "datasets/tabular/data_frame.h"

#include "base/log.h"
#include "datasets/tabular/annotation_rows.h"
#include "datasets/tabular/csv_directory.h"
#include "datasets/tabular/csv_file.h"
#include "datasets/tabular/flow_schema.h"

#include <math.h>
#include <string.h>

constexpr guint MAX_LISTED_COLUMNS = 12;

static Column *find_column_by_key(const GPtrArray *columns, const char *key, guint *index) {
    for (*index = 0; *index < columns->len; ++*index) {
        Column *column = columns->pdata[*index];
        if (g_str_equal(column->key, key)) {
            return column;
        }
    }
    uint64_t schema_id = flow_schema_identify_column(key);
    for (*index = 0; schema_id && *index < columns->len; ++*index) {
        Column *column = columns->pdata[*index];
        if (column->schema_id == schema_id) {
            return column;
        }
    }
    return NULL;
}

Column *data_frame_find_column(const DataFrame *frame, const char *name) {
    g_autofree char *key = column_make_key(name);
    return find_column_by_key(frame->columns, key, &(guint){0});
}

Status data_frame_require_column(Column **out, const DataFrame *frame, const char *name) {
    *out = data_frame_find_column(frame, name);
    if (*out) {
        return STATUS_OK;
    }
    guint column_count = frame->columns->len - 2;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < column_count; i++) {
        if (i < MAX_LISTED_COLUMNS / 2 || i + MAX_LISTED_COLUMNS / 2 >= column_count) {
            g_string_append_printf(names, "%s'%.40s'", i ? ", " : "",
                                   ((Column *)frame->columns->pdata[i])->name);
        } else if (i == MAX_LISTED_COLUMNS / 2) {
            g_string_append(names, " ...");
        }
    }
    return error_input("%s has no column '%s'; it has %s", (char *)frame->file_paths->pdata[0],
                       name, names->str);
}

static GPtrArray *create_columns(const CsvFile *file) {
    GPtrArray *columns = g_ptr_array_new_with_free_func((GDestroyNotify)column_free);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = file->header; *name; name++) {
        Column *column = column_new(*name, ORIGIN_CELLS);
        for (int suffix = 1; g_hash_table_contains(keys, column->key); suffix++) {
            g_autofree char *numbered_name = g_strdup_printf("%s.%d", *name, suffix);
            column_free(column);
            column = column_new(numbered_name, ORIGIN_CELLS);
        }
        g_hash_table_add(keys, column->key);
        g_ptr_array_add(columns, column);
    }
    g_ptr_array_add(columns, column_new("file", ORIGIN_FILE));
    g_ptr_array_add(columns, column_new("folder", ORIGIN_DIRECTORY));
    return columns;
}

// A selected column and its index in the current file.
typedef struct {
    Column *column;
    guint index;
    Cell constant; // replaces the cell if its text is not NULL
} ColumnSource;

typedef enum { ROW_UNLABELED, ROW_UNITS, ROW_SUMMARY, ROW_NO_VALUES, ROW_DATA } RowKind;
static const char *const skip_reasons[ROW_DATA] = {"with no label", "of units", "of totals",
                                                   "with no feature value"};

typedef struct {
    DataFrame *frame;
    CsvFile *file;
    GArray *sources;
    char *directory_name;
    int first_lines[CELL_KIND_COUNT]; // the first line with each kind of cell, or 0
    const ColumnSource *label;        // in `sources`; NULL if no label is selected
    guint first_row;                  // the index in `frame` of this file's first row
    Cell *previous_cells;             // the last data row; NULL before the first
    struct {
        int count, first_line;
    } skipped[ROW_DATA];
} FileReader;

static void file_reader_clear(FileReader *reader) {
    g_clear_pointer(&reader->file, csv_file_close);
    g_array_unref(reader->sources);
    g_free(reader->directory_name);
    g_free(reader->previous_cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileReader, file_reader_clear)

static Status bind_columns(FileReader *reader, const GPtrArray *file_columns,
                           const char *file_name) {
    const DataFrame *frame = reader->frame;
    for (guint i = 0; i < frame->columns->len; i++) {
        ColumnSource source = {.column = frame->columns->pdata[i]};
        if (source.column->type == COLUMN_SKIPPED) {
            continue;
        }
        if (source.column->origin != ORIGIN_CELLS) {
            const char *name =
                source.column->origin == ORIGIN_FILE ? file_name : reader->directory_name;
            source.constant = (Cell){name, (uint32_t)strlen(name)};
        } else if (!find_column_by_key(file_columns, source.column->key, &source.index) ||
                   source.index >= (guint)reader->file->column_count) {
            return error_input("%s has no column '%s', which %s has", reader->file->path,
                               source.column->name, (char *)frame->file_paths->pdata[0]);
        }
        g_array_append_val(reader->sources, source);
    }
    for (guint i = 0; i < reader->sources->len; i++) {
        const ColumnSource *source = &g_array_index(reader->sources, ColumnSource, i);
        reader->label = source->column->type == COLUMN_LABEL ? source : reader->label;
    }
    return STATUS_OK;
}

static Cell get_cell(const ColumnSource *source, const Cell *cells) {
    return source->constant.text ? source->constant : cells[source->index];
}

static bool is_missing_label(Cell label) {
    return label.length == 0 ||
           (label.length == 3 && g_ascii_strncasecmp(label.text, "nan", 3) == 0);
}

static bool has_selected_value(const FileReader *reader, const Cell *cells) {
    for (guint i = 0; i < reader->sources->len; i++) {
        const ColumnSource *source = &g_array_index(reader->sources, ColumnSource, i);
        if (source->column->type != COLUMN_STRING &&
            cell_get_kind(get_cell(source, cells)) != CELL_MISSING) {
            return true;
        }
    }
    return false;
}

static double sum_numbers(const GArray *numbers, guint first_row) {
    double sum = 0;
    for (guint row = first_row; row < numbers->len; row++) {
        float number = g_array_index(numbers, float, row);
        sum += isnan(number) ? 0 : number;
    }
    return sum;
}

// Whether each selected number in `cells` is the sum of its column in this file, which finds a
// totals row with any caption or none. One such number may be a coincidence, unless the row also
// has an empty cell.
static bool holds_column_sums(const FileReader *reader, const Cell *cells) {
    constexpr double tolerance = 1e-4;
    if (reader->frame->row_locations->len < reader->first_row + 2) {
        return false;
    }
    int evidence_count = 0;
    for (guint i = 0; i < reader->sources->len; i++) {
        const ColumnSource *source = &g_array_index(reader->sources, ColumnSource, i);
        double number = 0;
        if (source->column->type >= COLUMN_CATEGORICAL ||
            cell_parse_number(&number, get_cell(source, cells)) < CELL_INTEGER) {
            continue;
        }
        if (fabs(sum_numbers(source->column->numbers, reader->first_row) - number) >
            tolerance * fabs(number)) {
            return false;
        }
        evidence_count += number != 0;
    }
    return evidence_count +
               row_has_new_empty_cell(cells, reader->previous_cells, reader->file->column_count) >=
           2;
}

static RowKind classify_row(const FileReader *reader, const Cell *cells, bool is_last) {
    if (reader->label && is_missing_label(get_cell(reader->label, cells))) {
        return ROW_UNLABELED;
    }
    if (row_has_summary_caption(cells, reader->previous_cells, reader->file->column_count) ||
        (is_last && holds_column_sums(reader, cells))) {
        return ROW_SUMMARY;
    }
    return reader->label || has_selected_value(reader, cells) ? ROW_DATA : ROW_NO_VALUES;
}

static void skip_row(FileReader *reader, RowKind kind, int line) {
    if (reader->skipped[kind].count++ == 0) {
        reader->skipped[kind].first_line = line;
    }
}

static Status add_row(FileReader *reader, const Cell *cells, RowLocation location, bool is_last) {
    DataFrame *frame = reader->frame;
    RowKind row_kind = classify_row(reader, cells, is_last);
    if (row_kind != ROW_DATA) {
        skip_row(reader, row_kind, location.line);
        return STATUS_OK;
    }
    reader->previous_cells = g_renew(Cell, reader->previous_cells, reader->file->column_count);
    memcpy(reader->previous_cells, cells, reader->file->column_count * sizeof *cells);
    if (frame->row_locations->len == DATA_FRAME_MAX_ROWS) {
        return error_input("%s:%d: the row count exceeds the maximum of %d; subsample the input",
                           reader->file->path, location.line, DATA_FRAME_MAX_ROWS);
    }
    g_array_append_val(frame->row_locations, location);
    for (guint i = 0; i < reader->sources->len; i++) {
        const ColumnSource *source = &g_array_index(reader->sources, ColumnSource, i);
        Column *column = source->column;
        CellKind kind = column_append_cell(column, get_cell(source, cells));
        if (kind == CELL_MISSING && column->type < COLUMN_CATEGORICAL &&
            frame->missing_number_count++ == 0) {
            frame->first_missing = location;
        }
        if (reader->first_lines[kind] == 0) {
            reader->first_lines[kind] = location.line;
        }
        if (kind == CELL_STRING && !column->first_string_location) {
            column->first_string_location =
                g_strdup_printf("%s:%d", reader->file->path, location.line);
        }
    }
    return STATUS_OK;
}

// A word above a number is no unit in a column that is known to be categorical.
static bool holds_units(const FileReader *reader, const Cell *cells, const Cell *next_cells) {
    int column_count = reader->file->column_count;
    g_autofree Cell *measurements = g_memdup2(next_cells, column_count * sizeof *next_cells);
    for (guint i = 0; i < reader->sources->len; i++) {
        const ColumnSource *source = &g_array_index(reader->sources, ColumnSource, i);
        if (source->column->type >= COLUMN_CATEGORICAL && !source->constant.text) {
            measurements[source->index] = (Cell){0};
        }
    }
    return row_holds_units(cells, measurements, column_count);
}

// The first row is classified only after the second is read, since it may hold that row's units.
static Status read_rows(FileReader *reader, int32_t file_index) {
    CsvFile *file = reader->file;
    const Cell *cells = NULL;
    TRY(csv_file_read_row(&cells, file));
    if (!cells) {
        return STATUS_OK;
    }
    g_autofree Cell *first_cells = g_memdup2(cells, file->column_count * sizeof *cells);
    RowLocation first_location = {file_index, file->line};
    TRY(csv_file_read_row(&cells, file));
    if (cells && holds_units(reader, first_cells, cells)) {
        skip_row(reader, ROW_UNITS, first_location.line);
    } else {
        TRY(add_row(reader, first_cells, first_location, false));
    }
    while (cells) {
        TRY(add_row(reader, cells, (RowLocation){file_index, file->line},
                    csv_file_is_at_end(file)));
        TRY(csv_file_read_row(&cells, file));
    }
    return STATUS_OK;
}

// Points and commas are parsed as decimal marks; rejects a file that leaves this ambiguous.
static Status check_decimal_marks(const FileReader *reader) {
    const int *lines = reader->first_lines;
    bool has_points = lines[CELL_DECIMAL_POINT] || lines[CELL_AMBIGUOUS_POINT];
    bool uses_decimal_commas =
        !has_points && (lines[CELL_DECIMAL_COMMA] || reader->file->scanner.separator == ';');
    int line = uses_decimal_commas ? 0 : lines[CELL_AMBIGUOUS_COMMA];
    if (line == 0 && lines[CELL_DECIMAL_COMMA]) {
        line = lines[CELL_AMBIGUOUS_POINT];
    }
    return line == 0 ? STATUS_OK
                     : error_input(
                           "%s:%d: in a number such as 1,500 or 1.500, the separator is ambiguous; "
                           "expected decimal points and no "
                           "thousands separators",
                           reader->file->path, line);
}

static char *get_parent_name(const char *file) {
    g_autofree char *absolute_path = g_canonicalize_filename(file, NULL);
    g_autofree char *directory = g_path_get_dirname(absolute_path);
    return g_filename_display_basename(directory);
}

static Status read_file(DataFrame *frame, int32_t index, const char *path,
                        ColumnSelector select_columns, void *context) {
    const char *file = frame->file_paths->pdata[index];
    g_autofree char *name = g_filename_display_name(csv_directory_get_relative_path(path, file));
    g_auto(FileReader) reader = {.frame = frame,
                                 .sources = g_array_new(FALSE, FALSE, sizeof(ColumnSource)),
                                 .directory_name = get_parent_name(file),
                                 .first_row = frame->row_locations->len};
    TRY(csv_file_open(&reader.file, file));
    g_autoptr(GPtrArray) file_columns = create_columns(reader.file);
    if (index == 0) {
        frame->columns = g_ptr_array_ref(file_columns);
        TRY(select_columns(frame, context));
    }
    TRY(bind_columns(&reader, file_columns, name));
    TRY(read_rows(&reader, index));
    for (RowKind kind = 0; kind < ROW_DATA; kind++) {
        int count = reader.skipped[kind].count;
        if (count > 0) {
            log_warning("%s: dropped %d row%s %s, the first on line %d", file, count,
                        count == 1 ? "" : "s", skip_reasons[kind], reader.skipped[kind].first_line);
        }
    }
    return check_decimal_marks(&reader);
}

// A column that was selected as COLUMN_NUMERIC is an input of a trained model.
static void log_missing_values(const DataFrame *frame) {
    if (frame->missing_number_count == 0) {
        return;
    }
    log_info("cells that are empty, NaN or infinite count as missing: %" G_GINT64_FORMAT
             ", the first at %s:%d",
             frame->missing_number_count,
             (char *)frame->file_paths->pdata[frame->first_missing.file_index],
             frame->first_missing.line);
    for (guint i = 0; i < frame->columns->len; i++) {
        const Column *column = frame->columns->pdata[i];
        if (column->type == COLUMN_NUMERIC && column->number_count + column->string_count == 0) {
            log_warning("the column '%s' has no value in any row", column->name);
        }
    }
}

Status data_frame_read_csv(DataFrame **out, const char *path, ColumnSelector select_columns,
                           void *context) {
    g_autoptr(DataFrame) frame = g_new0(DataFrame, 1);
    frame->file_paths = g_ptr_array_new_with_free_func(g_free);
    frame->row_locations = g_array_new(FALSE, FALSE, sizeof(RowLocation));
    TRY(csv_directory_list_files(frame->file_paths, path));
    TRY(read_file(frame, 0, path, select_columns, context));
    for (guint i = 1; i < frame->file_paths->len; i++) {
        TRY(read_file(frame, (int32_t)i, path, select_columns, context));
    }
    log_missing_values(frame);
    for (guint i = 0; i < frame->columns->len; i++) {
        TRY(column_infer_type(frame->columns->pdata[i]));
    }
    *out = g_steal_pointer(&frame);
    return STATUS_OK;
}

void data_frame_free(DataFrame *frame) {
    g_clear_pointer(&frame->columns, g_ptr_array_unref);
    g_ptr_array_unref(frame->file_paths);
    g_array_unref(frame->row_locations);
    g_free(frame);
}
