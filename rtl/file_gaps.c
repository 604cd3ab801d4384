#include "rtl/file_gaps.h"

// A header need not parse standalone: its syntax errors are reported where it is included.
static void add_diagnostic(Unread *unread, const LoadedFile *file) {
    const Diagnostic *diagnostic =
        file->is_included ? &file->dependencies.diagnostic : &file->unit->diagnostic;
    if (!diagnostic->message) {
        return;
    }
    const LoadedFile *error_file =
        diagnostic->input ? file->inputs->pdata[diagnostic->input] : file;
    unread_add(unread,
               (UnreadEntry){diagnostic->cause, error_file->source.path, .line = diagnostic->line},
               "%s", diagnostic->message);
}

static void add_missing_includes(Unread *unread, const LoadedFile *file) {
    for (guint i = 0; file->unit && i < file->unit->missing_includes->len; i++) {
        IncludeSite site = g_array_index(file->unit->missing_includes, IncludeSite, i);
        const LoadedFile *includer = file->inputs->pdata[site.input];
        const IncludeDirective *include =
            &g_array_index(includer->dependencies.includes, IncludeDirective, site.index);
        unread_add(
            unread,
            (UnreadEntry){UNREAD_INCLUDE, includer->source.path, include->line,
                          .name = include->name},
            *include->name == '`'
                ? "cannot find the include %s; the macro must have one definition, a string that "
                  "names a file"
                : "cannot find the include \"%s\" below the given paths and include directories",
            include->name);
    }
}

// A header's calls are reported where it is included, since the includer may define the macros.
static void add_undefined_macros(Unread *unread, const LoadedFile *file) {
    for (guint i = 0; !file->is_included && i < file->unit->undefined_macros->len; i++) {
        const UndefinedMacro *macro =
            &g_array_index(file->unit->undefined_macros, UndefinedMacro, i);
        const LoadedFile *caller = file->inputs->pdata[macro->input];
        unread_add(
            unread,
            (UnreadEntry){UNREAD_MACRO, caller->source.path, macro->line, .name = macro->name},
            macro->is_value ? "the macro `%s is not defined, so its value is unknown"
                            : "the macro `%s is not defined, so its calls were skipped",
            macro->name);
    }
}

// A file that the traversal skipped was read after all if it is also named or included.
static void add_skipped_sources(Unread *unread, const GPtrArray *files, const Unread *skipped) {
    g_autoptr(GHashTable) loaded_paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; skipped->count > 0 && i < files->len; i++) {
        g_hash_table_add(loaded_paths, (char *)((const LoadedFile *)files->pdata[i])->source.path);
    }
    for (size_t i = 0; i < skipped->count; i++) {
        const UnreadEntry *entry = &skipped->entries[i];
        if (entry->cause != UNREAD_EXTENSION || !g_hash_table_contains(loaded_paths, entry->file)) {
            unread_add(unread, *entry, "%s", entry->reason);
        }
    }
}

void file_gaps_collect(Unread *unread, const GPtrArray *files, const SourceTree *tree) {
    add_skipped_sources(unread, files, &tree->unread);
    for (guint i = 0; i < files->len; i++) {
        add_diagnostic(unread, files->pdata[i]);
        add_missing_includes(unread, files->pdata[i]);
        add_undefined_macros(unread, files->pdata[i]);
    }
}
