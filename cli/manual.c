// `rtlens manual`: generates the man page and shell completions from the commands' option tables.
#include "cli/program.h"

#include <stdio.h>
#include <string.h>

// Returns the space-separated choices of an argument described as "text|json", or NULL.
static char *get_choices(const GOptionEntry *option) {
    const char *metavar = option->arg_description;
    return metavar && g_regex_match_simple("^[a-z0-9-]+(\\|[a-z0-9-]+)+$", metavar, 0, 0)
               ? g_strdelimit(g_strdup(metavar), "|", ' ')
               : NULL;
}

static char *escape_matches(const char *text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

// The \& prevents a leading dot or apostrophe from being parsed as a roff request.
static void print_roff(const char *prefix, const char *text, const char *suffix) {
    g_autoptr(GString) escaped = g_string_new(text);
    const char *escapes[][2] = {
        {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", "\n\\&"}};
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        g_string_replace(escaped, escapes[i][0], escapes[i][1], 0);
    }
    printf("%s\\&%s%s", prefix, escaped->str, suffix);
}

static void print_man_section(const Command *command, const GOptionEntry *options) {
    print_roff(".SS rtlens ", command->name, " ");
    print_roff("", command->arguments, "\n");
    print_roff("", command->summary, ".\n");
    for (const GOptionEntry *option = options; option->long_name; option++) {
        fputs(".TP\n", stdout);
        if (option->short_name) {
            printf("\\fB\\-%c\\fR, ", option->short_name);
        }
        print_roff("\\fB\\-\\-", option->long_name, "\\fR");
        print_roff(" \\fI", option->arg_description ? option->arg_description : "", "\\fR\n");
        print_roff("", option->description, "\n");
    }
    print_roff(".PP\nExample:\n.IP\n", command->example, "\n");
}

static void print_bash_completion(const Command *command, const GOptionEntry *options) {
    printf("    commands+=' %s'\n", command->name);
    printf("    if [[ ${COMP_WORDS[1]} == %s ]]; then\n        options+='", command->name);
    for (const GOptionEntry *option = options; option->long_name; option++) {
        printf(" --%s", option->long_name);
    }
    puts("'");
    for (const GOptionEntry *option = options; option->long_name; option++) {
        g_autofree char *choices = get_choices(option);
        if (choices) {
            printf("        [[ $3 == --%s ]] && words='%s'\n", option->long_name, choices);
        }
    }
    puts("    fi");
}

static void print_zsh_completion(const Command *command, const GOptionEntry *options) {
    g_autofree char *line = g_strconcat(command->name, ":", command->summary, NULL);
    g_autofree char *quoted_line = g_shell_quote(line);
    printf("commands+=(%s)\n[[ $words[2] == %s ]] && flags+=(\n", quoted_line, command->name);
    for (const GOptionEntry *option = options; option->long_name; option++) {
        g_autofree char *choices = get_choices(option);
        g_autofree char *help = escape_matches(option->description, "[][\\\\:]", "\\\\\\0");
        g_autofree char *value = option->arg == G_OPTION_ARG_NONE ? g_strdup("")
                                 : choices ? g_strconcat(":value:(", choices, ")", NULL)
                                           : g_strdup(":value:_files");
        g_autofree char *option_spec =
            g_strdup_printf("*--%s[%s]%s", option->long_name, help, value);
        g_autofree char *quoted = g_shell_quote(option_spec);
        printf("    %s\n", quoted);
    }
    puts(")");
}

static void print_fish_completion(const Command *command, const GOptionEntry *options) {
    g_autofree char *summary = g_shell_quote(command->summary);
    printf("complete -c rtlens -n __fish_use_subcommand -f -a %s -d %s\n", command->name, summary);
    for (const GOptionEntry *option = options; option->long_name; option++) {
        g_autofree char *choices = get_choices(option);
        g_autofree char *help = g_shell_quote(option->description);
        printf("complete -c rtlens -n '__fish_seen_subcommand_from %s' -l %s -d %s", command->name,
               option->long_name, help);
        if (choices) {
            printf(" -f -a '%s'", choices);
        }
        puts(option->arg == G_OPTION_ARG_NONE ? "" : " -r");
    }
}

static const char *const format_names[] = {"man", "bash", "zsh", "fish", NULL};
static const struct {
    const char *header;
    void (*print_command)(const Command *command, const GOptionEntry *options);
    const char *footer;
} formats[] = {
    {".TH RTLENS 1 \"\" \"rtlens " RTLENS_VERSION "\"\n.ad l\n.nh\n"
     ".SH NAME\nrtlens \\- rank the RTL blocks that a change must touch, and train the models\n"
     ".SH SYNOPSIS\n.B rtlens\n.IR COMMAND \" [\" ARGUMENT ...]\n"
     ".SH DESCRIPTION\nResults go to standard output, and progress and warnings to standard "
     "error.\n"
     ".SH COMMANDS\n",
     print_man_section,
     ".SH EXIT STATUS\n0 for success, 2 for bad usage or input, and 1 for any other failure.\n"
     ".SH FILES\n.TP\n.I share/doc/rtlens\nThe manual, with every setting and environment "
     "variable.\n"
     ".TP\n.I share/rtlens/configs\nThe installed configs, which\n.I configs/NAME.yaml\n"
     "names from any directory.\n"},
    {"_rtlens() {\n    local commands= options=--help words=\n", print_bash_completion,
     "    [[ $2 == -* ]] && words=$options\n"
     "    ((COMP_CWORD == 1)) && words=\"$commands --help --version\"\n"
     "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n"
     "}\ncomplete -o default -F _rtlens rtlens\n"},
    {"#compdef rtlens\nlocal -a commands flags\n", print_zsh_completion,
     "if ((CURRENT == 2)); then\n    _describe command commands\nelse\n"
     "    shift words\n    ((CURRENT--))\n    _arguments $flags --help '*:file:_files'\nfi\n"},
    {"", print_fish_completion, ""},
};

static Status run_manual_command(const Command *command, char **arguments) {
    g_auto(GStrv) operands = NULL;
    int format = 0;
    TRY(command_parse_arguments(&operands, command, arguments, NULL, 0, 1));
    TRY(choice_parse(&format, "the format", operands[0], format_names));
    fputs(formats[format].header, stdout);
    for (size_t i = 0; program_commands[i]; i++) {
        g_autoptr(GArray) options = command_get_options(program_commands[i]);
        formats[format].print_command(program_commands[i], (const GOptionEntry *)options->data);
    }
    fputs(formats[format].footer, stdout);
    return STATUS_OK;
}

const Command command_manual = {"manual", "[man|bash|zsh|fish]",
                                "Print the man page, or a shell's completions",
                                "source <(rtlens manual bash)", run_manual_command};
