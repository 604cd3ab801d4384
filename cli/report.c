// `rtlens report`: generates tables, figures and an HTML page from finished runs.
#include "reporting/report.h"
#include "base/log.h"
#include "cli/command.h"

enum { FORMAT_TEXT, FORMAT_JSON };
static const char *const formats[] = {"text", "json", NULL};

static void print_tables(const Document *document, int format) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (format == FORMAT_TEXT) {
        document_render_markdown(text, document, false);
    }
    for (guint i = 0; format == FORMAT_JSON && i < document->items->len; i++) {
        const DocumentItem *item = document->items->pdata[i];
        if (item->table) {
            table_render_json_lines(text, item->table);
        }
    }
    fputs(text->str, stdout);
}

static Status run_report_command(const Command *command, char **arguments) {
    g_autofree char *output_option = NULL;
    g_autofree char *format_name = NULL;
    g_autofree char *data_directory = NULL;
    g_autofree char *reference = NULL;
    gboolean with_browser = FALSE;
    gboolean without_browser = FALSE;
    const GOptionEntry options[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &output_option, "Where to write; by default report/",
         "DIR"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
         "How to print the tables: as Markdown (the default), or a row a line", "text|json"},
        {"reference", 0, 0, G_OPTION_ARG_FILENAME, &reference,
         "The row that ablation tables compare with: its name, or 'KEY=VALUE ...'", "ROW"},
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &data_directory,
         "The runs' dataset, if it has moved; implies --browser", "DIR"},
        {"browser", 0, 0, G_OPTION_ARG_NONE, &with_browser,
         "Add hits and misses, and keywords: the report then contains requests and RTL", NULL},
        {"no-browser", 0, 0, G_OPTION_ARG_NONE, &without_browser,
         "Keep requests and RTL out of the report (the default)", NULL},
        {0}};
    g_auto(GStrv) operands = NULL;
    int format = 0;
    TRY(command_parse_arguments(&operands, command, arguments, options, 0, -1));
    TRY(choice_parse(&format, "--format", format_name, formats));
    const char *output_directory = output_option ? output_option : "report";
    if (!*output_directory) {
        return error_input("--out must be a directory path, not an empty string");
    }
    with_browser |= data_directory != NULL;
    if (with_browser && without_browser) {
        return error_input("--no-browser cannot be combined with --browser or --data");
    }

    char *const *paths = *operands ? operands : (char *[]){"runs", NULL};
    g_autoptr(Document) document = NULL;
    g_autoptr(OutputDirectory) directory = NULL;
    TRY(output_directory_open(&directory, output_directory));
    TRY(report_build(&document, (ReportOptions){paths, data_directory, with_browser, reference}));
    TRY(document_write_files(document, directory));
    print_tables(document, format);
    fflush(stdout);
    g_autofree char *page_path = g_build_filename(output_directory, "report.html", NULL);
    log_info("wrote %s, and beside it the tables and figures", page_path);
    return STATUS_OK;
}

const Command command_report = {
    "report", "[RUN...]", "Make tables, figures and a web page from runs and sweeps",
    "rtlens report runs/routers runs/chip --out report", run_report_command};
