// Options that control how RTL is read, shared by `blocks`, `graph`, `locate` and `scan`.
#pragma once

#include "api/cleanup.h"
#include "api/design_options.h"
#include "cli/command.h"

// GOptionEntry initializers for --kinds and, in SOURCE_OPTION_ENTRIES, for --define, --include-dir,
// -f, -F and --exclude.
// clang-format off
#define DESIGN_OPTION_ENTRIES(options) \
    {"kinds", 0, 0, G_OPTION_ARG_FILENAME, &(options).kind_names, \
     "Any of assign, always, always_ff, always_comb, always_latch (the paper's five), " \
     "net_assign, instance, function, parameter, typedef", "KIND,..."}, \
    SOURCE_OPTION_ENTRIES(options)
#define MACRO_OPTION_ENTRIES(options) \
    {"define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).defines, \
     "Define a macro; with none, every `ifdef branch is read", "NAME[=VALUE]"}, \
    {"include-dir", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).include_directories, \
     "Look for included files here too", "DIR"}
#define SOURCE_OPTION_ENTRIES(options) \
    MACRO_OPTION_ENTRIES(options), \
    {"file-list", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).file_lists, \
     "Read a simulator's list, whose paths start at the working directory", "FILE"}, \
    {"relative-list", 'F', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).relative_file_lists, \
     "The same, with paths that start at the list", "FILE"}, \
    EXCLUDE_OPTION_ENTRY(options)
#define EXCLUDE_OPTION_ENTRY(options) \
    {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).exclude, \
     "Leave out the files and directories that match; may be repeated", "PATTERN"}
// clang-format on

#define CONST_STRV(strings) ((const char *const *)(strings))

// Opens a library context with the `design` options and the remaining fields of `options`.
Status design_options_open_context(rtlens_context **context, const DesignOptions *design,
                                   rtlens_context_options options);

// Parses a command's `arguments` and builds the design that they specify. *format receives an index
// into `formats` (NULL-terminated).
Status design_build_from_arguments(Design **out, int *format, const Command *command,
                                   char **arguments, const char *const *formats, DesignParts parts);
// The same for parsed options, whose file lists have been read.
Status design_build_from_options(Design **out, GStrv paths, const DesignOptions *design_options,
                                 DesignParts parts);
