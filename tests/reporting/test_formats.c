// Tests tables and plots in each output format: their content, and the escaping of arbitrary text.
#include "base/random.h"
#include "reporting/document.h"
#include "reporting/plot.h"
#include "tests/support/support.h"

static char *render_table(void (*render)(GString *, const Table *), const Table *table) {
    GString *text = g_string_new(NULL);
    render(text, table);
    return g_string_free(text, FALSE);
}

static Table *make_example_table(void) {
    Table *table = table_new("t", "Scores");
    TABLE_ADD_COLUMNS(table, "Model", "MRR", "Gain");
    table_add_group(table, "Ours");
    table_add_row(table, ROW_STRONG);
    table_add_text(table, "=a|b_c");
    table_add_estimate(table, (Estimate){0.65, 0.012, 0.56, 0.73}, (NumberStyle){.decimals = 2});
    table_add_estimate(table, ESTIMATE(-0.001), (NumberStyle){1, true, "%"});
    table_add_row(table, ROW_PLAIN);
    table_add_text(table, "absent");
    table_mark_not_run(table);
    table_add_row(table, ROW_PUBLISHED);
    table_add_text(table, "theirs");
    table_add_number(table, -1.5, 1);
    table_add_number(table, NAN, 1);
    return table;
}

TEST(test_table_renders_each_format) {
    g_autoptr(Table) table = make_example_table();
    g_autofree char *markdown = render_table(table_render_markdown, table);
    assert_string_equal(markdown, "**Scores**\n\n"
                                  "| Model         |                        MRR |  Gain |\n"
                                  "| ------------- | -------------------------: | ----: |\n"
                                  "| **Ours**      |                            |       |\n"
                                  "| **\\=a\\|b\\_c** | 0.65 ± 0.01 (0.56 to 0.73) | +0.0% |\n"
                                  "| absent        |                    not run |       |\n"
                                  "| *theirs*      |                     *-1.5* |   *–* |\n");
    g_autofree char *csv = render_table(table_render_csv, table);
    assert_string_equal(csv,
                        "\"Group\",\"Model\",\"MRR\",\"MRR sd\",\"MRR low\",\"MRR high\",\"Gain\"\n"
                        "\"Ours\",\"'=a|b_c\",0.65000,0.01200,0.56000,0.73000,-0.0010\n"
                        "\"Ours\",\"absent\",\"not run\",,,,\n"
                        "\"Ours\",\"theirs\",-1.5000,,,,\n");
    g_autofree char *latex = render_table(table_render_latex, table);
    assert_contains(latex, "\\textbf{=a\\textbar{}b\\_c} & 0.65 {\\scriptsize $\\pm$\\,0.01}");
    assert_contains(latex, "absent & \\multicolumn{2}{c}{not run} \\\\\n");
    g_autofree char *html = render_table(table_render_html, table);
    assert_contains(html, "<td colspan=\"2\" class=\"absent\">not run</td></tr>");
}

// Returns a random concatenation of markup metacharacters, non-ASCII text and invalid UTF-8.
static char *make_fuzz_text(Random *random) {
    static const char *const fragments[] = {
        "<script>", "</td>",      "]]>",     "&amp;", "\"",
        "'",        "\\input{x}", "\\",      "{",     "}",
        "$",        "%",          "#",       "^^5c",  "~",
        "_",        "[1em]",      "*",       "|",     "`",
        "\n\n",     "\r",         "\x1b[2J", "\xff",  "\xef\xbf\xbf",
        "é",        "ő",          "ą",       "时钟",  "🙂",
        "a",        " ",          "--",      "=1+1"};
    GString *text = g_string_new(NULL);
    for (uint32_t remaining = random_below(random, 6); remaining > 0; remaining--) {
        g_string_append(text, fragments[random_below(random, G_N_ELEMENTS(fragments))]);
    }
    return g_string_free(text, FALSE);
}

static void record_element(GMarkupParseContext *, const char *name, const char **, const char **,
                           void *names, GError **) {
    g_string_append_printf(names, "%s ", name);
}

// Asserts that `xml` is well formed, and returns its element names. Frees `xml`.
static char *list_xml_elements(char *xml) {
    GString *names = g_string_new(NULL);
    GMarkupParser parser = {.start_element = record_element};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, names, NULL);
    assert_true(g_markup_parse_context_parse(context, xml, -1, NULL));
    assert_true(g_markup_parse_context_end_parse(context, NULL));
    assert_false(g_regex_match_simple("nan|inf|[\\x01-\\x09\\x0b-\\x1f]", xml, 0, 0));
    g_free(xml);
    return g_string_free(names, FALSE);
}

enum { PLOT_KIND_COUNT = 7, VALUE_COUNT = 4 };

static char *make_plot(int kind, const char *text, const double *values) {
    Axes axes = {text, {.label = text}, {.label = text}};
    PlotSample sample = {text, values, VALUE_COUNT, 1};
    const char *const names[] = {text, text, NULL};
    switch (kind) {
    case 0:
        return plot_series(axes, &(Series){text, values, values + 1, 3, MARK_DOTTED_LINE, 0}, 1);
    case 1:
        return plot_histogram(axes, &sample, 1, 5);
    case 2:
        return plot_boxes(text, axes.x, &sample, 1);
    case 3:
        return plot_bars(text, axes.x, &(Bar){text, values[0], values[1], values[2], 0}, 1, 2);
    case 4:
        return plot_slopes(text, text, text, &(Slope){text, values[0], values[1], 0}, 1);
    case 5:
        return plot_radar(text, (const char *const[]){text, text, text, text, NULL}, &sample, 1);
    default:
        return plot_heat_map((HeatMap){text, names, names, values, 2, SHADE_BY_ROW, text, text});
    }
}

TEST(test_plot_escapes_arbitrary_input) {
    static const double extremes[] = {0,     0,    1,        -1,  0.5,     1e-300,
                                      1e300, 1e15, 1e15 + 1, NAN, INFINITY};
    Random random = {1};
    for (int trial = 0; trial < 100 * PLOT_KIND_COUNT; trial++) {
        double values[VALUE_COUNT];
        for (int i = 0; i < VALUE_COUNT; i++) {
            values[i] = extremes[random_below(&random, G_N_ELEMENTS(extremes))];
        }
        g_autofree char *text = make_fuzz_text(&random);
        g_autofree char *expected =
            list_xml_elements(make_plot(trial % PLOT_KIND_COUNT, "a", values));
        g_autofree char *actual =
            list_xml_elements(make_plot(trial % PLOT_KIND_COUNT, text, values));
        assert_string_equal(actual, expected);
    }
}

TEST(test_plot_bar_width_is_proportional) {
    Bar bars[] = {{"half", 0.5, 0, 0, 0}, {"whole", 1, 0, 0, 0}, {"absent", NAN, 0, 0, 0}};
    g_autofree char *svg = plot_bars(NULL, (Axis){NULL, 0, 1}, bars, G_N_ELEMENTS(bars), 1);
    g_auto(GStrv) parts = g_regex_split_simple("<rect x=\"[^>]*? width=\"([0-9.]+)\"", svg, 0, 0);
    assert_int_equal(g_strv_length(parts), 5);
    assert_double_equal(2 * g_ascii_strtod(parts[1], NULL), g_ascii_strtod(parts[3], NULL), 0.2);
    assert_contains(svg, ">not run<");
}

static void fill_table(Table *table, const char *text) {
    TABLE_ADD_COLUMNS(table, text, text);
    table_add_group(table, text);
    table_add_row(table, ROW_PLAIN);
    table_add_text(table, "%s", text);
    table_add_text(table, "%s", text);
    table_add_note(table, "a%s", text);
}

TEST(test_table_escapes_arbitrary_text) {
    Random random = {2};
    for (int trial = 0; trial < 300; trial++) {
        g_autofree char *text = make_fuzz_text(&random);
        g_autoptr(Table) table = table_new("t", text);
        fill_table(table, text);
        g_autofree char *elements = list_xml_elements(render_table(table_render_html, table));
        assert_string_equal(
            elements, *text ? "figure figcaption div table thead tr th th tbody tr td b tr td td p "
                            : "figure figcaption div table thead tr th th tbody tr td tr td td p ");
        g_autofree char *markdown = render_table(table_render_markdown, table);
        assert_true(g_regex_match_simple(
            "^\\*\\*.*\\*\\*\n\n(\\|(([^\\\\|<[`\n]|\\\\.)*\\|){2}\n){4}\n.*\n$", markdown, 0, 0));
    }
}

TEST(test_latex_compiles_arbitrary_text) {
    static const char overfull_warning[] = "Overfull \\vbox";
    g_autofree char *program = g_find_program_in_path("pdflatex");
    if (!program) {
        assert_string_not_equal(g_getenv("CI") ? g_getenv("CI") : "",
                                "true"); // no test may be skipped in CI
        skip();
    }
    g_autoptr(Document) document = document_new();
    Random random = {3};
    for (int trial = 0; trial < 60; trial++) {
        g_autofree char *text = make_fuzz_text(&random);
        document_add_section(document, "%s", text);
        document_add_paragraph(document, "%s", text);
        fill_table(document_add_table(document, text, text), text);
        document_add_figure(
            document, text,
            plot_bars(text, (Axis){.label = text}, &(Bar){text, 0.5, 0.4, 0.6, 0}, 1, 3), text);
    }
    Table *tall = document_add_table(document, "tall", "Tall");
    TABLE_ADD_COLUMNS(tall, "Row");
    for (int row = 0; row < 200; row++) {
        table_add_row(tall, ROW_PLAIN);
        table_add_number(tall, row, 0);
    }
    g_autoptr(OutputDirectory) directory = NULL;
    assert_ok(output_directory_open(&directory, get_temp_path("latex")));
    assert_ok(document_write_files(document, directory));
    g_autoptr(ProcessResult) result =
        run_process_ok("env", "-C", get_temp_path("latex"), program, "-draftmode", "-halt-on-error",
                       "-interaction=nonstopmode", "report.tex");
    assert_null(strstr(result->out, overfull_warning));
    const char *control =
        write_temp_file("latex/control.tex", "\\documentclass{article}\\begin{document}"
                                             "\\vbox to 1pt{\\hbox{a}\\hbox{b}}\\end{document}\n");
    g_autoptr(ProcessResult) control_result =
        run_process_ok("env", "-C", get_temp_path("latex"), program, "-draftmode", "-halt-on-error",
                       "-interaction=nonstopmode", control);
    assert_contains(control_result->out, overfull_warning);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_table_renders_each_format),
                                       cmocka_unit_test(test_plot_escapes_arbitrary_input),
                                       cmocka_unit_test(test_plot_bar_width_is_proportional),
                                       cmocka_unit_test(test_table_escapes_arbitrary_text),
                                       cmocka_unit_test(test_latex_compiles_arbitrary_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
