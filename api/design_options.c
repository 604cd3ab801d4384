#include "api/design_options.h"

#include "rtl/source/file_list.h"

#include <string.h>

static void append_strings(GStrv *list, const GPtrArray *strings) {
    if (strings->len > 0) {
        guint length = *list ? g_strv_length(*list) : 0;
        *list = g_renew(char *, *list, length + strings->len + 1);
        for (guint i = 0; i < strings->len; i++) {
            (*list)[length + i] = g_strdup(strings->pdata[i]);
        }
        (*list)[length + strings->len] = NULL;
    }
}

// Macros on the command line take precedence; among the file lists, the last definition does.
static void remove_overridden_defines(GPtrArray *list_defines, char *const *command_line_defines) {
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; command_line_defines && *command_line_defines; command_line_defines++) {
        g_hash_table_add(names,
                         g_strndup(*command_line_defines, strcspn(*command_line_defines, "=")));
    }
    for (guint i = list_defines->len; i-- > 0;) {
        const char *define = list_defines->pdata[i];
        if (!g_hash_table_add(names, g_strndup(define, strcspn(define, "=")))) {
            g_ptr_array_remove_index(list_defines, i);
        }
    }
}

Status design_options_read_file_lists(GStrv *operands, DesignOptions *options) {
    g_auto(FileLists) lists = {0};
    TRY(file_lists_read(&lists, options->file_lists, options->relative_file_lists));
    char **list_paths = options->file_lists ? options->file_lists : options->relative_file_lists;
    if (list_paths && lists.paths->len + lists.include_directories->len + lists.defines->len == 0) {
        unread_log_summary(&lists.unread);
        return error_input("%s: the list names no file, macro or include directory", list_paths[0]);
    }
    remove_overridden_defines(lists.defines, options->defines);
    append_strings(operands, lists.paths);
    append_strings(&options->include_directories, lists.include_directories);
    append_strings(&options->defines, lists.defines);
    unread_add_all(&options->list_gaps, &lists.unread);
    return STATUS_OK;
}

Status design_options_validate(BlockKindMask *kinds, const DesignOptions *options) {
    for (char **define = options->defines; define && *define; define++) {
        if (!define_is_valid(*define)) {
            return error_input("--define must be NAME or NAME=VALUE, not '%s'", *define);
        }
    }
    if (!options->kind_names) {
        return STATUS_OK;
    }
    g_auto(GStrv) names = g_strsplit(options->kind_names, ",", -1);
    return block_kinds_parse(kinds, names);
}

Status design_options_reject_file_lists(const DesignOptions *options) {
    if (options->file_lists || options->relative_file_lists) {
        return error_input(
            "-f and -F name files on disk, so they cannot be combined with --rev or --repo");
    }
    return STATUS_OK;
}

void design_options_clear(DesignOptions *options) {
    g_free(options->kind_names);
    g_strfreev(options->defines);
    g_strfreev(options->include_directories);
    g_strfreev(options->exclude);
    unread_clear(&options->list_gaps);
    g_strfreev(options->file_lists);
    g_strfreev(options->relative_file_lists);
}
