// `rtlens embed`: prints the embeddings of texts or of a design's blocks.
#include "inference/embed.h"
#include "base/bom.h"
#include "base/bounded_read.h"
#include "base/text_encoding.h"
#include "cli/design_arguments.h"

#include <string.h>

typedef struct {
    char *texts_path, *role, *prompt, *device;
    int max_tokens;
    gboolean reads_blocks;
    DesignOptions design;
} EmbedOptions;

static void embed_options_clear(EmbedOptions *options) {
    g_free(options->texts_path);
    g_free(options->role);
    g_free(options->prompt);
    g_free(options->device);
    design_options_clear(&options->design);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EmbedOptions, embed_options_clear)

// Sets *texts to the lines of the file that are not blank.
static Status read_texts(GStrv *texts, const char *path) {
    g_autofree char *bytes = NULL;
    size_t size = 0;
    TRY(bounded_read_file(&bytes, &size, path, (ReadLimit){1024, "a file of texts"}));
    TRY(text_reject_utf16(path, bytes, size));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *line = bytes + bom_get_length(bytes);
    for (size_t line_number = 1; line < bytes + size; line_number++) {
        const char *end = memchr(line, '\n', bytes + size - line);
        size_t length = (end ? end : bytes + size) - line;
        if (!g_utf8_validate_len(line, length, NULL)) {
            return error_input("%s:%zu: the line is not valid UTF-8, or has a NUL byte", path,
                               line_number);
        }
        if (strspn(line, " \t\r") < length) {
            g_strv_builder_take(builder, g_strndup(line, length - (line[length - 1] == '\r')));
        }
        line += length + (end != NULL);
    }
    g_strfreev(*texts);
    *texts = g_strv_builder_end(builder);
    return STATUS_OK;
}

// `inputs` has the operands after MODEL. Sets *design with --blocks, and otherwise *inputs to the
// texts.
static Status read_inputs(Design **design, GStrv *inputs, EmbedOptions *options) {
    const DesignOptions *rtl = &options->design;
    if (options->texts_path && (**inputs || options->reads_blocks)) {
        return error_input("--texts cannot be combined with TEXT or --blocks");
    }
    if (options->reads_blocks) {
        TRY(design_options_read_file_lists(inputs, &options->design));
        return **inputs ? design_build_from_options(design, *inputs, rtl, DESIGN_TEXTS)
                        : error_input(
                              "--blocks requires the PATH of a design, or -f with a list of files");
    }
    if (rtl->kind_names || rtl->defines || rtl->include_directories || rtl->file_lists ||
        rtl->relative_file_lists || rtl->exclude) {
        return error_input("--kinds, -D, -I, -f, -F and --exclude require --blocks");
    }
    bool is_stdin = !options->texts_path || g_str_equal(options->texts_path, "-");
    return **inputs ? STATUS_OK : read_texts(inputs, is_stdin ? "/dev/stdin" : options->texts_path);
}

static Status run_embed_command(const Command *command, char **arguments) {
    g_auto(EmbedOptions) options = {0};
    const GOptionEntry entries[] = {
        {"texts", 0, 0, G_OPTION_ARG_FILENAME, &options.texts_path,
         "Read one text a line (default without TEXT: stdin)", "FILE|-"},
        {"blocks", 0, 0, G_OPTION_ARG_NONE, &options.reads_blocks,
         "The arguments are the PATHs of a design; embed its blocks", NULL},
        {"role", 0, 0, G_OPTION_ARG_FILENAME, &options.role,
         "Selects the model's prompt (default: plain; with --blocks, document)",
         "plain|query|document"},
        {"prompt", 0, 0, G_OPTION_ARG_FILENAME, &options.prompt,
         "Prefix each text with this instead", "TEXT"},
        {"max-tokens", 0, 0, G_OPTION_ARG_INT, &options.max_tokens,
         "Truncate each text to this (default: the model's own length)", "N"},
        {"device", 0, 0, G_OPTION_ARG_FILENAME, &options.device, "Where to run", "auto|cpu|cuda"},
        DESIGN_OPTION_ENTRIES(options.design),
        {0}};
    g_auto(GStrv) operands = NULL;
    int role = TEXT_DOCUMENT;
    int device = 0;
    TRY(command_parse_arguments(&operands, command, arguments, entries, 1, -1));
    TRY(options.role || !options.reads_blocks
            ? choice_parse(&role, "--role", options.role, text_role_names)
            : STATUS_OK);
    TRY(choice_parse(&device, "--device", options.device, device_choice_names));
    g_autoptr(Embedder) embedder = NULL;
    g_autoptr(Design) design = NULL;
    g_auto(GStrv) inputs = g_strdupv(operands + 1);
    TRY(embedder_open(&embedder, operands[0], device, options.max_tokens));
    TRY(read_inputs(&design, &inputs, &options));
    EmbedPrompt prompt = {role, options.prompt};
    return design ? embedder_print_blocks(stdout, embedder, prompt, design)
                  : embedder_print_texts(stdout, embedder, prompt, (const char *const *)inputs,
                                         g_strv_length(inputs));
}

const Command command_embed = {
    .name = "embed",
    .arguments = "MODEL [TEXT...|--blocks PATH...]",
    .summary = "Print the embeddings of texts or blocks, one JSON object a line",
    .example = "rtlens embed runs/chip --role query \"Widen the timeout counter\"",
    .run = run_embed_command,
};
