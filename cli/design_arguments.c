#include "cli/design_arguments.h"

#include "datasets/mining/checkout.h"
#include "rtl/frontend.h"
#include "rtl/source/skipped_sources.h"

Status design_options_open_context(rtlens_context **context, const DesignOptions *design,
                                   rtlens_context_options options) {
    options.size = sizeof options;
    options.kinds = design->kind_names;
    options.defines = CONST_STRV(design->defines);
    options.include_directories = CONST_STRV(design->include_directories);
    options.file_lists = CONST_STRV(design->file_lists);
    options.relative_file_lists = CONST_STRV(design->relative_file_lists);
    options.exclude = CONST_STRV(design->exclude);
    return (Status)rtlens_context_open(context, &options);
}

Status design_build_from_arguments(Design **out, int *format, const Command *command,
                                   char **arguments, const char *const *formats,
                                   DesignParts parts) {
    g_auto(DesignOptions) design_options = {0};
    g_autofree char *format_name = NULL;
    g_autofree char *format_names = g_strjoinv("|", (char **)formats);
    const GOptionEntry entries[] = {DESIGN_OPTION_ENTRIES(design_options),
                                    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
                                     "The default is json (JSON Lines)", format_names},
                                    {0}};
    g_auto(GStrv) paths = NULL;
    TRY(command_parse_arguments(&paths, command, arguments, entries, 0, -1));
    TRY(design_options_read_file_lists(&paths, &design_options));
    if (!*paths) {
        return error_input(
            "usage: rtlens %s %s, or -f with a list of files; see 'rtlens %s --help'",
            command->name, command->arguments, command->name);
    }
    TRY(choice_parse(format, "--format", format_name, formats));
    return design_build_from_options(out, paths, &design_options, parts);
}

Status design_build_from_options(Design **out, GStrv paths, const DesignOptions *design_options,
                                 DesignParts parts) {
    FrontendOptions options = {.kinds = BLOCK_KINDS_PAPER, .defines = design_options->defines};
    TRY(design_options_validate(&options.kinds, design_options));

    g_autoptr(SourceTree) tree = NULL;
    TRY(checkout_open_all_sources(&tree, paths, design_options->include_directories));
    unread_add_all(&tree->unread, &design_options->list_gaps);
    source_tree_exclude(tree, design_options->exclude);
    g_autoptr(Frontend) frontend = frontend_new(&options);
    TRY(frontend_build_design(out, frontend, tree, parts | DESIGN_MODULE_GAPS));
    unread_log_summary(&(*out)->unread);
    return STATUS_OK;
}
