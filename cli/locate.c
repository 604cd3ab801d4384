// `rtlens locate`: one request from the command line, or a batch of them as JSON Lines.
#include "base/bom.h"
#include "base/bounded_read.h"
#include "base/log.h"
#include "base/text_encoding.h"
#include "cli/design_arguments.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 1 << 20 };

typedef struct {
    char *model, *repository, *revision, *format, *batch, *device, *request_file, *diff_file;
    int top_k;
    gboolean no_cache;
    DesignOptions design;
} LocateOptions;

static void options_clear(LocateOptions *options) {
    char *owned[] = {options->model,        options->repository, options->revision,
                     options->format,       options->batch,      options->device,
                     options->request_file, options->diff_file};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++) {
        g_free(owned[i]);
    }
    design_options_clear(&options->design);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LocateOptions, options_clear)

static Status print_ranking(rtlens_context *context, const rtlens_locate_options *query) {
    g_autoptr(rtlens_result) result = NULL;
    TRY((Status)rtlens_locate(&result, context, query));
    fputs(rtlens_result_get_output(result), stdout);
    return STATUS_OK;
}

static Status check_keys(json_t *line) {
    static const char *const keys[] = {"id", "request", "rev", "paths", NULL};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(line, key, value) {
        if (!g_strv_contains(keys, key)) {
            return error_input(
                "unknown key \"%s\"; expected \"id\", \"request\", \"rev\" or \"paths\"", key);
        }
    }
    return STATUS_OK;
}

// `query` has the command line's revision and paths, which fields of `line` override.
static Status process_request(rtlens_context *context, json_t *line, rtlens_locate_options query) {
    json_t *id = NULL;
    json_t *revision = NULL;
    json_t *paths = NULL;
    json_error_t error;
    TRY(check_keys(line));
    if (json_unpack_ex(line, &error, 0, "{s?o, s:s, s?o, s?o}", "id", &id, "request",
                       &query.request, "rev", &revision, "paths", &paths) != 0) {
        return error_input("each line must be an object with a \"request\" string (%s)",
                           error.text);
    }
    if (json_is_string(revision)) {
        query.revision = json_string_value(revision);
    } else if (revision && !json_is_null(revision)) {
        return error_input("\"rev\" must be a string");
    }
    g_autofree const char **request_paths = g_new0(const char *, json_array_size(paths) + 1);
    if (paths && !json_is_null(paths)) {
        bool all_strings = json_is_array(paths);
        for (size_t i = 0; i < json_array_size(paths); i++) {
            request_paths[i] = json_string_value(json_array_get(paths, i));
            all_strings = all_strings && request_paths[i];
        }
        if (!all_strings) {
            return error_input("\"paths\" must be an array of strings");
        }
        query.paths = request_paths;
        query.omits_listed_files = true;
    }
    g_autofree char *id_json = json_to_string(id);
    query.id_json = id_json;
    return print_ranking(context, &query);
}

// An invalid line gets an error response, so that a client waiting for one does not block.
static Status process_line(rtlens_context *context, const char *text, rtlens_locate_options query) {
    json_error_t error;
    g_autoptr(json_t) line = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    Status status =
        line ? process_request(context, line, query) : error_input("not JSON: %s", error.text);
    if (status != STATUS_OK) {
        g_autoptr(json_t) response = json_pack("{s:O?, s:o}", "id", json_object_get(line, "id"),
                                               "error", json_make_string(error_get_message()));
        json_print_line(stdout, response);
    }
    fflush(stdout);
    return status;
}

static Status process_batch(rtlens_context *context, FILE *input, const char *name,
                            rtlens_locate_options query) {
    g_autofree char *buffer = g_malloc0(MAX_LINE_BYTES + 1);
    Status worst_status = STATUS_OK;
    size_t failure_count = 0;
    for (size_t line_number = 1; fgets(buffer, MAX_LINE_BYTES + 1, input); line_number++) {
        if (strlen(buffer) == MAX_LINE_BYTES) {
            return error_input("%s:%zu: the line is longer than the limit of 1 MiB", name,
                               line_number);
        }
        if (line_number == 1) {
            TRY(text_reject_utf16(name, buffer, 4));
        }
        const char *text = g_strstrip(buffer + bom_get_length(buffer));
        Status status = *text ? process_line(context, text, query) : STATUS_OK;
        if (status != STATUS_OK) {
            log_error("%s:%zu: %s", name, line_number, error_get_message());
            worst_status = worst_status == STATUS_FAILED ? worst_status : status;
            failure_count++;
        }
    }
    if (ferror(input)) {
        return error_input("%s: cannot read: %s", name, g_strerror(errno));
    }
    error_set("%s: no answer for %zu of the requests", name, failure_count);
    return worst_status;
}

static Status run_batch(rtlens_context *context, const char *path, rtlens_locate_options query) {
    if (g_str_equal(path, "-")) {
        return process_batch(context, stdin, "stdin", query);
    }
    FILE *input = fopen(path, "re");
    if (!input) {
        return error_input("%s: cannot read: %s", path, g_strerror(errno));
    }
    Status status = process_batch(context, input, path, query);
    fclose(input);
    return status;
}

static Status read_request(char **request, const char *path, const char *operand, ReadLimit limit) {
    if (!path && !g_str_equal(operand, "-")) {
        *request = g_strdup(operand);
        return STATUS_OK;
    }
    size_t size = 0;
    path = path && !g_str_equal(path, "-") ? path : "/dev/stdin";
    TRY(bounded_read_file(request, &size, path, limit));
    TRY(text_reject_utf16(path, *request, size));
    return strlen(*request) == size
               ? STATUS_OK
               : error_input("%s contains NUL bytes; save the request as UTF-8", path);
}

static rtlens_format get_text_format(void) {
    const char *no_color = g_getenv("NO_COLOR");
    bool has_colors = isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
                      g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return has_colors ? RTLENS_FORMAT_COLORED_TEXT : RTLENS_FORMAT_TEXT;
}

static Status run_locate_command(const Command *command, char **arguments) {
    static const char *const formats[] = {"text", "json", NULL};
    g_auto(LocateOptions) options = {.top_k = 10};
    const GOptionArg string_arg = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"model", 0, 0, string_arg, &options.model,
         "lite (the default), full (downloads MiniLM) or a run", "NAME|DIR"},
        {"top", 0, 0, G_OPTION_ARG_INT, &options.top_k,
         "Sites and blocks to list (default: 10; 0: all)", "N"},
        DESIGN_OPTION_ENTRIES(options.design),
        {"repo", 0, 0, string_arg, &options.repository, "Read PATHs from this Git repository",
         "GIT"},
        {"rev", 0, 0, string_arg, &options.revision, "Read PATHs from this commit", "COMMIT"},
        {"batch", 0, 0, string_arg, &options.batch, "Answer JSON Lines; give no REQUEST", "FILE|-"},
        {"request-file", 0, 0, string_arg, &options.request_file,
         "Read the request; give no REQUEST", "FILE|-"},
        {"diff", 0, 0, string_arg, &options.diff_file,
         "Rank what else this diff must change; give no REQUEST", "FILE|-"},
        {"format", 0, 0, string_arg, &options.format, "How to print (default: text)", "text|json"},
        {"device", 0, 0, string_arg, &options.device,
         "Where to run (default: auto, which is the CPU)", "auto|cpu|cuda"},
        {"no-cache", 0, 0, G_OPTION_ARG_NONE, &options.no_cache, "Neither read nor write the index",
         NULL},
        {0}};
    g_auto(GStrv) operands = NULL;
    int is_json = 0;
    TRY(command_parse_arguments(&operands, command, arguments, entries, 0, -1));
    TRY(choice_parse(&is_json, "--format", options.format, formats));
    if (options.diff_file && (options.batch || options.request_file || options.model ||
                              options.device || options.design.kind_names)) {
        return error_input(
            "--diff cannot be combined with --batch, --request-file, --model, --device or --kinds");
    }
    const char *input_file = options.diff_file ? options.diff_file : options.request_file;
    if (!options.batch && !input_file && !operands[0]) {
        return error_input("expected a REQUEST or --batch FILE; see 'rtlens locate --help'");
    }
    if (options.batch && options.request_file) {
        return error_input("--batch and --request-file are mutually exclusive");
    }
    if (options.revision || options.repository) { // before the lists are read
        TRY(design_options_reject_file_lists(&options.design));
    }
    g_autoptr(rtlens_context) context = NULL;
    TRY(design_options_open_context(
        &context, &options.design,
        (rtlens_context_options){.model = options.diff_file ? "lite" : options.model, // no download

                                 .device = options.device,
                                 .repository = options.repository,
                                 .no_cache = options.no_cache}));
    rtlens_locate_options query = RTLENS_LOCATE_OPTIONS_INIT;
    query.revision = options.revision;
    query.top_k = options.top_k;
    query.paths = CONST_STRV(operands);
    if (options.batch) {
        TRY((Status)rtlens_prepare_locate(context, &query));
        return run_batch(context, options.batch, query);
    }
    g_autofree char *request = NULL;
    TRY(read_request(&request, input_file, operands[0],
                     options.diff_file ? (ReadLimit){64, "a diff"} : (ReadLimit){1, "a request"}));
    *(options.diff_file ? &query.diff : &query.request) = request;
    query.paths += input_file ? 0 : 1;
    query.format = is_json ? RTLENS_FORMAT_JSON : get_text_format();
    return print_ranking(context, &query);
}

const Command command_locate = {
    "locate", "\"REQUEST\" [PATH...]", "Find the lines that a change request must touch",
    "rtlens locate \"Raise an interrupt on a parity error\" hw/ip/uart", run_locate_command};
