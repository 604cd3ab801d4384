#include "datasets/tabular/csv_file.h"

#include "base/bom.h"
#include "base/file.h"

#include <string.h>

constexpr int SAMPLED_RECORD_COUNT = 100;
constexpr int UNCLOSED_QUOTE = -1;

static bool is_cell_end(char byte, char separator) {
    return byte == separator || byte == '\n' || byte == '\r' || byte == '\0';
}

// A line ends in LF, CRLF or CR; in CRLF only the LF counts.
static bool is_line_break(const char *position) {
    return *position == '\n' || (*position == '\r' && position[1] != '\n');
}

// Advances from a cell's opening quote to its end. Returns false if the text ends inside quotes.
static bool scan_quoted_cell(CsvScanner *scanner) {
    char *position = scanner->next;
    bool in_quotes = false;
    for (; in_quotes ? *position != '\0' : !is_cell_end(*position, scanner->separator);
         position++) {
        in_quotes ^= *position == '"';
        scanner->line += is_line_break(position);
    }
    scanner->next = position;
    return !in_quotes;
}

// Rewrites a quoted cell in place: "" between quotes becomes ", and other quotes are removed.
static Cell unescape_cell(char *start, const char *cell_end) {
    char *end = start;
    bool in_quotes = false;
    for (const char *position = start; position < cell_end; position++) {
        if (*position != '"') {
            *end++ = *position;
        } else if (in_quotes && position[1] == '"') {
            *end++ = *position++;
        } else {
            in_quotes = !in_quotes;
        }
    }
    return (Cell){start, (uint32_t)(end - start)};
}

static Cell trim_cell(Cell cell) {
    while (cell.length > 0 && g_ascii_isspace(cell.text[cell.length - 1])) {
        cell.length--;
    }
    while (cell.length > 0 && g_ascii_isspace(*cell.text)) {
        cell.text++;
        cell.length--;
    }
    return cell;
}

static void skip_empty_lines(CsvScanner *scanner) {
    for (; *scanner->next == '\n' || *scanner->next == '\r'; scanner->next++) {
        scanner->line += is_line_break(scanner->next);
    }
}

// Advances past one record and stores its first `capacity` cells, trimmed; with 0 the text is not
// modified. Any later nonempty cell overwrites the last of them. Returns the record's cell count, 0
// at the end of the text, or UNCLOSED_QUOTE. A cell is quoted if its first byte other than a space
// is a quote; text after its closing quote is part of it.
static int scan_record(Cell *cells, int capacity, CsvScanner *scanner) {
    if (*scanner->next == '\0') {
        return 0;
    }
    const char separator = scanner->separator;
    char *position = scanner->next;
    for (int index = 0;; index++, position++) {
        while (*position == ' ') {
            position++;
        }
        char *start = position;
        bool is_quoted = *start == '"';
        if (is_quoted) {
            scanner->next = start;
            if (!scan_quoted_cell(scanner)) {
                return UNCLOSED_QUOTE;
            }
            position = scanner->next;
        }
        while (!is_cell_end(*position, separator)) {
            position++;
        }
        if (capacity > 0) {
            Cell cell = trim_cell(is_quoted ? unescape_cell(start, position)
                                            : (Cell){start, (uint32_t)(position - start)});
            if (index < capacity || cell.length > 0) {
                cells[MIN(index, capacity - 1)] = cell;
            }
        }
        if (*position != separator) {
            scanner->next = position;
            return index + 1;
        }
    }
}

// Returns the most frequent cell count above 1 among the first records, and sets *frequency.
static int find_modal_cell_count(int *frequency, CsvScanner scanner) {
    int cell_counts[SAMPLED_RECORD_COUNT];
    int mode = 0;
    *frequency = 0;
    for (int i = 0; i < SAMPLED_RECORD_COUNT; i++) {
        skip_empty_lines(&scanner);
        cell_counts[i] = scan_record(NULL, 0, &scanner);
        int match_count = 0;
        for (int j = 0; j <= i; j++) {
            match_count += cell_counts[i] > 1 && cell_counts[j] == cell_counts[i];
        }
        if (match_count > *frequency ||
            (match_count > 0 && match_count == *frequency && cell_counts[i] > mode)) {
            *frequency = match_count;
            mode = cell_counts[i];
        }
    }
    return mode;
}

// Selects the separator for which the most sampled records have the same cell count.
static Status detect_separator(CsvFile *file) {
    int max_frequency = 0;
    for (const char *separator = "\t;|,"; *separator; separator++) {
        CsvScanner candidate = file->scanner;
        candidate.separator = *separator;
        int frequency = 0;
        int cell_count = find_modal_cell_count(&frequency, candidate);
        if (frequency > max_frequency) {
            max_frequency = frequency;
            file->scanner = candidate;
            file->column_count = cell_count;
        }
    }
    if (max_frequency == 0) {
        return error_input("%s: no table; expected cells separated by commas, semicolons, tabs or "
                           "pipes",
                           file->path);
    }
    return file->column_count <= CSV_MAX_COLUMNS
               ? STATUS_OK
               : error_input("%s: the table has %d columns; the maximum is %d", file->path,
                             file->column_count, CSV_MAX_COLUMNS);
}

// Replaces invalid UTF-8 with U+FFFD, and starts the scanner after any byte-order mark.
static Status read_text(CsvFile *file) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    TRY(file_read(&bytes, &size, file->path));
    if (memchr(bytes, '\0', size)) {
        return error_input("%s has a NUL byte, as UTF-16, workbooks, archives and packet captures "
                           "do; save it as CSV in UTF-8",
                           file->path);
    }
    file->text = g_utf8_validate_len(bytes, size, NULL) ? g_steal_pointer(&bytes)
                                                        : g_utf8_make_valid(bytes, (gssize)size);
    size_t bom_length = bom_get_length(file->text);
    file->scanner = (CsvScanner){.next = file->text + bom_length, .line = 1};
    return STATUS_OK;
}

typedef struct {
    int cell_count;     // in the file; 0 at its end
    int nonempty_count; // in CsvFile.cells
} RecordCounts;

// Fills file->cells, padding a short record with empty cells.
static Status read_record(RecordCounts *counts, CsvFile *file) {
    int capacity = file->column_count + 1;
    skip_empty_lines(&file->scanner);
    file->line = file->scanner.line;
    *counts = (RecordCounts){.cell_count = scan_record(file->cells, capacity, &file->scanner)};
    if (counts->cell_count == UNCLOSED_QUOTE) {
        return error_input("%s:%d: a quotation mark is never closed", file->path, file->line);
    }
    for (int column = 0; column < capacity; column++) {
        if (column >= counts->cell_count) {
            file->cells[column] = (Cell){0};
        }
        counts->nonempty_count += file->cells[column].length > 0;
    }
    return STATUS_OK;
}

// The header is the first record in which more than half of the columns are nonempty.
static Status read_header(CsvFile *file) {
    RecordCounts counts;
    do {
        TRY(read_record(&counts, file));
        if (counts.cell_count == 0) {
            return error_input("%s: no header; expected a line that names the columns", file->path);
        }
    } while (counts.nonempty_count * 2 <= file->column_count);

    if (file->cells[file->column_count].length > 0) {
        return error_input("%s:%d: the header names %d columns, but most rows have %d cells",
                           file->path, file->line, counts.cell_count, file->column_count);
    }
    int numeric_count = 0;
    file->header = g_new0(char *, file->column_count + 1);
    for (int column = 0; column < file->column_count; column++) {
        Cell cell = file->cells[column];
        file->header[column] = g_strndup(cell.length > 0 ? cell.text : "", cell.length);
        numeric_count +=
            cell.length > 0 && strspn(file->header[column], "0123456789.,-") == cell.length;
    }
    return numeric_count * 2 < file->column_count
               ? STATUS_OK
               : error_input("%s:%d: the first row is numeric; expected a header that names "
                             "the columns",
                             file->path, file->line);
}

Status csv_file_open(CsvFile **out, const char *path) {
    g_autoptr(CsvFile) file = g_new0(CsvFile, 1);
    file->path = g_strdup(path);
    TRY(read_text(file));
    TRY(detect_separator(file));
    file->cells = g_new0(Cell, file->column_count + 1);
    TRY(read_header(file));
    *out = g_steal_pointer(&file);
    return STATUS_OK;
}

void csv_file_close(CsvFile *file) {
    g_free(file->cells);
    g_strfreev(file->header);
    g_free(file->text);
    g_free(file->path);
    g_free(file);
}

// Ignores the first cell: each of several concatenated files may start with a byte-order mark.
static bool is_repeated_header(const CsvFile *file) {
    for (int column = 1; column < file->column_count; column++) {
        const char *name = file->header[column];
        Cell cell = file->cells[column];
        if (cell.length != strlen(name) ||
            (*name && g_ascii_strncasecmp(cell.text, name, cell.length) != 0)) {
            return false;
        }
    }
    return true;
}

Status csv_file_read_row(const Cell **cells, CsvFile *file) {
    *cells = NULL;
    RecordCounts counts;
    do {
        TRY(read_record(&counts, file));
        if (counts.cell_count == 0) {
            return STATUS_OK;
        }
    } while (counts.nonempty_count == 0 || is_repeated_header(file));

    int named_count = file->column_count; // a trailing separator in the header adds no column
    while (!*file->header[named_count - 1]) {
        named_count--;
    }
    if (counts.cell_count < named_count || file->cells[file->column_count].length > 0) {
        return error_input("%s:%d: the row has %d cell%s, but the header has %d", file->path,
                           file->line, counts.cell_count, counts.cell_count == 1 ? "" : "s",
                           named_count);
    }
    *cells = file->cells;
    return STATUS_OK;
}

bool csv_file_is_at_end(const CsvFile *file) {
    const char blanks[] = {file->scanner.separator, ' ', '\t', '\r', '\n', '"', '\0'};
    return file->scanner.next[strspn(file->scanner.next, blanks)] == '\0';
}
