// Human-readable table formats: Markdown, LaTeX and HTML.
#include "reporting/markup.h"
#include "reporting/table.h"

#include <string.h>

typedef struct {
    const char *open, *close;
} Tags;

typedef struct {
    void (*escape)(GString *out, const char *text);
    Tags bold, italic, small;
    const char *minus, *plus_minus, *dash;
} Dialect;

static const Dialect markdown = {
    markup_escape_markdown, {"**", "**"}, {"*", "*"}, {" ", ""}, "-", "± ", "–"};
static const Dialect latex = {markup_escape_latex,
                              {"\\textbf{", "}"},
                              {"\\textit{", "}"},
                              {" {\\scriptsize ", "}"},
                              "$-$",
                              "$\\pm$\\,",
                              "--"};
static const Dialect html = {
    markup_escape_xml, {"<b>", "</b>"}, {"<i>", "</i>"}, {" <small>", "</small>"}, "−", "± ", "–"};

static void append_number(GString *out, const Dialect *dialect, double value, NumberStyle style) {
    g_autoptr(GString) number = g_string_new(NULL);
    markup_append_number(number, value, style.decimals, style.show_sign);
    if (fabs(value) >= 1000) {
        for (gssize index = (gssize)strcspn(number->str, ".") - 3;
             index > 0 && g_ascii_isdigit(number->str[index - 1]); index -= 3) {
            g_string_insert_c(number, index, ',');
        }
    }
    g_string_replace(number, "-", dialect->minus, 1);
    g_string_append(out, number->str);
    dialect->escape(out, style.unit ? style.unit : "");
}

static void append_uncertainty(GString *out, const Dialect *dialect, const TableCell *cell) {
    Estimate estimate = cell->estimate;
    if (isfinite(estimate.stddev)) {
        g_string_append_printf(out, "%s%s", dialect->small.open, dialect->plus_minus);
        markup_append_number(out, estimate.stddev, cell->style.decimals, false);
        g_string_append(out, dialect->small.close);
    }
    if (isfinite(estimate.low) && isfinite(estimate.high)) {
        g_string_append_printf(out, "%s(", dialect->small.open);
        append_number(out, dialect, estimate.low, cell->style);
        g_string_append(out, " to ");
        append_number(out, dialect, estimate.high, cell->style);
        g_string_append_printf(out, ")%s", dialect->small.close);
    }
}

static void append_cell(GString *out, const Dialect *dialect, const TableRow *row, guint column) {
    const TableCell *cell = table_get_cell(row, column);
    if (!cell || (cell->text && !*cell->text)) {
        g_string_append(out, row->not_run && column == row->cells->len ? "not run" : "");
        return;
    }
    bool bold =
        cell->is_bold || row->style == ROW_GROUP || (row->style == ROW_STRONG && column == 0);
    Tags tags = bold                          ? dialect->bold
                : row->style == ROW_PUBLISHED ? dialect->italic
                                              : (Tags){"", ""};
    g_string_append(out, tags.open);
    if (cell->text) {
        dialect->escape(out, cell->text);
    } else if (isfinite(cell->estimate.value)) {
        append_number(out, dialect, cell->estimate.value, cell->style);
    } else {
        g_string_append(out, dialect->dash);
    }
    g_string_append(out, tags.close);
    append_uncertainty(out, dialect, cell);
}

static bool is_numeric_column(const Table *table, guint column) {
    for (guint i = 0; i < table->rows->len; i++) {
        const TableCell *cell = table_get_cell(table->rows->pdata[i], column);
        if (cell && !cell->text) {
            return true;
        }
    }
    return false;
}

// Returns the column span of a cell, or 0 if an earlier cell spans it.
static guint get_column_span(const Table *table, const TableRow *row, guint column) {
    guint spanning_column = row->style == ROW_GROUP ? 0
                            : row->not_run          ? row->cells->len
                                                    : G_MAXUINT;
    return column < spanning_column    ? 1
           : column == spanning_column ? table->columns->len - column
                                       : 0;
}

// Appends a column to `lines`: the header, the separator, then one line per row.
static void add_markdown_column(GPtrArray *lines, const Table *table, guint column) {
    enum { MAX_PADDED_WIDTH = 48 };
    g_auto(GStrv) cells = g_new0(char *, lines->len + 1);
    int width = 3;
    for (guint line = 0; line < lines->len; line++) {
        GString *cell = g_string_new(NULL);
        if (line == 0) {
            markup_escape_markdown(cell, table->columns->pdata[column]);
        } else if (line > 1) {
            append_cell(cell, &markdown, table->rows->pdata[line - 2], column);
        }
        cells[line] = g_string_free(cell, FALSE);
        width = CLAMP(markup_get_display_width(cells[line]), width, MAX_PADDED_WIDTH);
    }
    bool is_right_aligned = is_numeric_column(table, column);
    g_free(cells[1]);
    cells[1] = g_strnfill(width, '-');
    cells[1][width - 1] = is_right_aligned ? ':' : '-';
    for (guint line = 0; line < lines->len; line++) {
        int padding = MAX(width - markup_get_display_width(cells[line]), 0);
        g_string_append_printf(lines->pdata[line], " %*s%s%*s |", is_right_aligned ? padding : 0,
                               "", cells[line], is_right_aligned ? 0 : padding, "");
    }
}

void table_render_markdown(GString *out, const Table *table) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (guint line = 0; line < table->rows->len + 2; line++) {
        g_ptr_array_add(lines, g_string_new("|"));
    }
    for (guint column = 0; column < table->columns->len; column++) {
        add_markdown_column(lines, table, column);
    }
    g_string_append(out, "**");
    markup_escape_markdown(out, table->title);
    g_string_append(out, "**\n\n");
    for (guint line = 0; line < lines->len; line++) {
        g_autofree char *text = g_string_free(lines->pdata[line], FALSE);
        g_string_append_printf(out, "%s\n", text);
    }
    if (table->note->len) {
        g_string_append_c(out, '\n');
        markup_escape_markdown(out, table->note->str);
        g_string_append_c(out, '\n');
    }
}

static void append_latex_row(GString *out, const Table *table, const TableRow *row) {
    for (guint column = 0; column < table->columns->len && get_column_span(table, row, column);
         column++) {
        guint span = get_column_span(table, row, column);
        g_string_append(out, column ? " & " : "");
        if (span > 1) {
            g_string_append_printf(out, "\\multicolumn{%u}{%c}{", span, column ? 'c' : 'l');
        }
        append_cell(out, &latex, row, column);
        g_string_append(out, span > 1 ? "}" : "");
    }
    g_string_append(out, " \\\\\n");
}

// Returns the tabular column specifier. Long text gets a paragraph column, so that the table is not
// scaled down.
static const char *get_latex_column_spec(const Table *table, guint column) {
    enum { MAX_UNWRAPPED_WIDTH = 56 };
    for (guint i = 0; i < table->rows->len; i++) {
        const TableRow *row = table->rows->pdata[i];
        const TableCell *cell = table_get_cell(row, column);
        if (row->style != ROW_GROUP && cell && cell->text &&
            markup_get_display_width(cell->text) > MAX_UNWRAPPED_WIDTH) {
            return "p{20em}";
        }
    }
    return is_numeric_column(table, column) ? "r" : "l";
}

// A LaTeX float cannot span pages, so a long table is split; this appends rows [first, end).
static void append_latex_float(GString *out, const Table *table, guint first, guint end) {
    g_string_append(out, "\\begin{table}\n\\centering\n\\caption{");
    markup_escape_latex(out, table->title);
    g_string_append(out, first ? " (continued)}\n" : "}\\label{tab:");
    g_string_append_printf(out, "%s%s", first ? "" : table->name, first ? "" : "}\n");
    g_string_append(out,
                    "\\smallskip\n"
                    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%\n"
                    "\\begin{tabular}{");
    for (guint column = 0; column < table->columns->len; column++) {
        g_string_append(out, get_latex_column_spec(table, column));
    }
    g_string_append(out, "}\n\\toprule\n");
    for (guint column = 0; column < table->columns->len; column++) {
        g_string_append(out, column ? " & " : "");
        markup_escape_latex(out, table->columns->pdata[column]);
    }
    g_string_append(out, " \\\\\n\\midrule\n");
    for (guint i = first; i < end; i++) {
        const TableRow *row = table->rows->pdata[i];
        g_string_append(out, i > first && row->style == ROW_GROUP ? "\\midrule\n" : "");
        append_latex_row(out, table, row);
    }
    g_string_append(out, "\\bottomrule\n\\end{tabular}}\n");
    if (table->note->len && end == table->rows->len) {
        g_string_append(out, "\\par\\smallskip{\\footnotesize ");
        markup_escape_latex(out, table->note->str);
        g_string_append(out, "\\par}\n");
    }
    g_string_append(out, "\\end{table}\n");
}

void table_render_latex(GString *out, const Table *table) {
    enum { MAX_ROWS_PER_PAGE = 45 };
    guint first = 0;
    do {
        append_latex_float(out, table, first, MIN(first + MAX_ROWS_PER_PAGE, table->rows->len));
        first += MAX_ROWS_PER_PAGE;
    } while (first < table->rows->len);
}

static void append_html_row(GString *out, const Table *table, const TableRow *row,
                            const char *const *classes) {
    static const char *const styles[] = {"", " class=\"strong\"", " class=\"quoted\"",
                                         " class=\"group\""};
    g_string_append_printf(out, "<tr%s>", styles[row->style]);
    for (guint column = 0; column < table->columns->len && get_column_span(table, row, column);
         column++) {
        if (row->style == ROW_GROUP || (row->not_run && column == row->cells->len)) {
            g_string_append_printf(out, "<td colspan=\"%u\"%s>",
                                   get_column_span(table, row, column),
                                   row->not_run ? " class=\"absent\"" : "");
        } else {
            g_string_append_printf(out, "<td%s>", classes[column]);
        }
        append_cell(out, &html, row, column);
        g_string_append(out, "</td>");
    }
    g_string_append(out, "</tr>\n");
}

void table_render_html(GString *out, const Table *table) {
    g_autofree const char **classes = g_new(const char *, table->columns->len);
    g_string_append_printf(out, "<figure class=\"table\" id=\"%s\"><figcaption>", table->name);
    markup_escape_xml(out, table->title);
    g_string_append(out, "</figcaption>\n<div class=\"scroll\" tabindex=\"0\"><table><thead><tr>");
    for (guint column = 0; column < table->columns->len; column++) {
        classes[column] = is_numeric_column(table, column) ? " class=\"n\"" : "";
        g_string_append_printf(out, "<th%s>", classes[column]);
        markup_escape_xml(out, table->columns->pdata[column]);
        g_string_append(out, "</th>");
    }
    g_string_append(out, "</tr></thead><tbody>\n");
    for (guint i = 0; i < table->rows->len; i++) {
        append_html_row(out, table, table->rows->pdata[i], classes);
    }
    g_string_append(out, "</tbody></table></div>");
    if (table->note->len) {
        g_string_append(out, "<p class=\"note\">");
        markup_escape_xml(out, table->note->str);
        g_string_append(out, "</p>");
    }
    g_string_append(out, "</figure>\n");
}
