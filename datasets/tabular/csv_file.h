// A CSV reader that detects the separator and the header, and tracks each row's line number.
#pragma once

#include "base/error.h"
#include "datasets/tabular/cell.h"

constexpr int CSV_MAX_COLUMNS = 4096;

typedef struct {
    char *next; // the first unread byte of a NUL-terminated buffer
    int line;   // the line number of `next`, from 1
    char separator;
} CsvScanner;

typedef struct {
    char *path;
    GStrv header; // [column_count], trimmed
    int column_count;
    int line; // the first line of the row last read

    char *text; // the whole file as valid UTF-8; quoted cells are unescaped in place
    CsvScanner scanner;
    Cell *cells; // [column_count + 1]; the extra cell tells a trailing separator from a long row
} CsvFile;

// The separator is a comma, semicolon, tab or pipe. Title lines above the header are skipped.
// `path` may be a FIFO.
Status csv_file_open(CsvFile **out, const char *path);
void csv_file_close(CsvFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvFile, csv_file_close)

// Sets *cells to file->column_count trimmed cells, or to NULL at the end of the file. The array is
// valid until the next call, and the cells' text until the file is closed. Empty rows and repeated
// headers are skipped.
Status csv_file_read_row(const Cell **cells, CsvFile *file);
// Whether only empty rows follow the row last read.
bool csv_file_is_at_end(const CsvFile *file);
