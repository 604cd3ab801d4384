// Dispatches to a command and converts its Status to the exit status.
#include "cli/program.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "include/rtlens/rtlens.h"
#include "trainer/stop.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

static void print_usage(FILE *stream) {
    fputs("Usage: rtlens COMMAND [ARGUMENT...]\n\nCommands:\n", stream);
    for (size_t i = 0; program_commands[i]; i++) {
        const Command *command = program_commands[i];
        fprintf(stream, "  %-10s %s\n", command->name, command->summary);
    }
    fputs("\n'rtlens COMMAND --help' gives a command's options and an example.\n", stream);
}

// Returns the value of `argument` if its key names an input file, otherwise `argument` itself.
static const char *get_path_value(const char *argument) {
    bool has_key = g_str_has_prefix(argument, "data=") || g_str_has_prefix(argument, "--config=") ||
                   g_str_has_prefix(argument, "--slurm=");
    return has_key ? strchr(argument, '=') + 1 : argument;
}

static bool may_be_installed(const char *path) {
    return g_pattern_match_simple("configs/*.yaml", path) ||
           g_pattern_match_simple("configs/*.sbatch", path) ||
           g_str_has_prefix(path, "examples/flows") || g_str_has_prefix(path, "examples/trojans");
}

// Resolves paths of installed configs and examples, so that the manual's commands work from any
// directory and without a checkout.
static void resolve_installed_paths(char **arguments) {
    static const char *const search_directories[] = {"../share/rtlens", "..", NULL};
    for (char **argument = arguments + 1; *argument; argument++) {
        const char *path = get_path_value(*argument);
        bool needs_lookup =
            may_be_installed(path) && !file_exists(path) && !g_str_equal(argument[-1], "--out");
        g_autofree char *installed_path =
            needs_lookup ? installation_find_file(path, search_directories) : NULL;
        if (installed_path) {
            log_info("using %s", installed_path);
            g_autofree char *resolved =
                g_strdup_printf("%.*s%s", (int)(path - *argument), *argument, installed_path);
            *argument = (char *)g_intern_string(resolved);
        }
    }
}

static Status dispatch_command(char **arguments) {
    const char *name = arguments[0];
    if (g_str_equal(name, "help") && arguments[1] && !g_str_equal(arguments[1], "help")) {
        return dispatch_command((char *[]){arguments[1], "--help", NULL});
    }
    if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
        print_usage(stdout);
        return STATUS_OK;
    }
    if (g_str_equal(name, "--version")) {
        puts("rtlens " RTLENS_VERSION);
        return STATUS_OK;
    }
    for (size_t i = 0; program_commands[i]; i++) {
        const Command *command = program_commands[i];
        if (g_str_equal(name, command->name)) {
            resolve_installed_paths(arguments);
            return command->run(command, arguments);
        }
    }
    return error_input("unknown command '%s'; see 'rtlens --help'", name);
}

int rtlens_run_program(int argument_count, char **arguments) {
    stop_install_requeue_handlers();
    setlocale(LC_CTYPE, ""); // for GLib's help text; numbers keep the C locale's format
    interrupt_install_handlers();
    task_set_table(program_tasks);
    if (argument_count < 2) {
        print_usage(stderr);
        return STATUS_BAD_INPUT;
    }
    Status status = dispatch_command(arguments + 1);
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        status = error_failed("cannot write the results: %s", g_strerror(errno));
    }
    if (status != STATUS_OK) {
        log_error("%s", error_get_message());
    }
    return (int)status;
}
