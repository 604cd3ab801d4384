// The Command type and shared argument parsing.
#pragma once

#include "base/choice.h"

typedef struct Command Command;
struct Command {
    const char *name;
    const char *arguments; // for the usage line
    const char *summary;
    const char *example;
    Status (*run)(const Command *command, char **arguments); // arguments[0] is `name`
};

// Parses `options` ({0}-terminated; may be NULL) and handles --help. *operands receives the
// positional arguments; the caller frees it with g_strfreev. A `max_operands` of -1 means no limit.
// Declare string options as G_OPTION_ARG_FILENAME, which passes bytes through in any locale.
Status command_parse_arguments(GStrv *operands, const Command *command, char **arguments,
                               const GOptionEntry *options, int min_operands, int max_operands);

// Returns the GOptionEntry values that `command` passes to command_parse_arguments, followed by a
// zeroed entry, without running the rest of the command. Only their names and descriptions are
// valid.
GArray *command_get_options(const Command *command);
