#include "cli/command.h"

static GArray
    *collected_options; // while non-NULL, command_parse_arguments only appends its options here

GArray *command_get_options(const Command *command) {
    collected_options = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    (void)command->run(command, (char *[]){(char *)command->name, NULL}); // fails by design
    return g_steal_pointer(&collected_options);
}

// Interns the descriptions, which the command may have allocated for this call only.
static Status collect_options(const GOptionEntry *options) {
    for (; options && options->long_name; options++) {
        GOptionEntry option = *options;
        option.description = g_intern_string(option.description);
        option.arg_description = g_intern_string(option.arg_description);
        g_array_append_val(collected_options, option);
    }
    return error_failed("the command was stopped after collecting its options");
}

// Splits "-DNAME", as compilers and simulators accept it, into "-D NAME", which GLib requires.
static GStrv split_attached_values(char **arguments, const GOptionEntry *options) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (bool separator_seen = false; *arguments; arguments++) {
        const char *argument = *arguments;
        separator_seen |= g_str_equal(argument, "--");
        for (const GOptionEntry *option = options; !separator_seen && option && option->long_name;
             option++) {
            const char flag[] = {'-', option->short_name, '\0'};
            if (g_ascii_isupper(flag[1]) && option->arg != G_OPTION_ARG_NONE &&
                g_str_has_prefix(argument, flag) && argument[2]) {
                g_strv_builder_add(builder, flag);
                argument += 2;
                break;
            }
        }
        g_strv_builder_add(builder, argument);
    }
    return g_strv_builder_end(builder);
}

Status command_parse_arguments(GStrv *operands, const Command *command, char **arguments,
                               const GOptionEntry *options, int min_operands, int max_operands) {
    if (collected_options) {
        return collect_options(options);
    }
    g_autofree char *program = g_strconcat("rtlens ", command->name, NULL);
    g_autofree char *example = g_strdup_printf("Example:\n  %s\n", command->example);
    g_set_prgname(program);
    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, example);
    if (options) {
        g_option_context_add_main_entries(context, options, NULL);
    }

    g_auto(GStrv) remaining_arguments = split_attached_values(arguments, options);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &remaining_arguments, &error)) {
        return error_input("%s; see '%s --help'", error->message, program);
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    gboolean separator_seen = FALSE;
    for (char **argument = remaining_arguments + 1; *argument; argument++) {
        if (!separator_seen && g_str_equal(*argument, "--")) {
            separator_seen = TRUE;
        } else {
            g_strv_builder_add(builder, *argument);
        }
    }
    *operands = g_strv_builder_end(builder);
    int operand_count = (int)g_strv_length(*operands);
    if (operand_count < min_operands || (max_operands >= 0 && operand_count > max_operands)) {
        return error_input("usage: %s %s; see '%s --help'", program, command->arguments, program);
    }
    return STATUS_OK;
}
