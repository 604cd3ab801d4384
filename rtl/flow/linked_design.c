#include "rtl/flow/linked_design.h"

#include "rtl/file_gaps.h"
#include "rtl/module_gaps.h"

#include <string.h>

enum { MAX_LINE_LENGTH = 240 }; // in bytes

static void release_source(void *lexed) {
    g_atomic_rc_box_release_full(lexed, lexed_file_clear);
}

Status linked_design_open(LinkedDesign **out, Frontend *frontend, SourceTree *tree) {
    g_autoptr(GPtrArray) files = NULL;
    TRY(frontend_load_files(&files, frontend, tree));
    LinkedUnit *units = g_new(LinkedUnit, tree->file_count);
    for (size_t i = 0; i < tree->file_count; i++) {
        const LoadedFile *file = files->pdata[i];
        units[i] = (LinkedUnit){file->unit, .path = file->source.path};
    }
    LinkedDesign *design = *out = g_new(LinkedDesign, 1);
    *design = (LinkedDesign){tree, g_steal_pointer(&files), .names = index_map_new(),
                             .has_names = g_new0(bool, tree->file_count),
                             .sources = g_hash_table_new_full(NULL, NULL, NULL, release_source)};
    linker_init(&design->linker, units, tree->file_count);
    fold_context_init(&design->fold_context, &design->linker);
    return STATUS_OK;
}

void linked_design_free(LinkedDesign *design) {
    fold_context_clear(&design->fold_context);
    linker_clear(&design->linker);
    g_free(design->linker.units);
    g_free(design->has_names);
    g_hash_table_unref(design->names);
    g_hash_table_unref(design->sources);
    g_ptr_array_unref(design->files);
    g_free(design);
}

void linked_design_collect_gaps(Unread *unread, const LinkedDesign *design) {
    linker_report_limits(unread, &design->linker);
    file_gaps_collect(unread, design->files, design->tree);
    module_gaps_collect(unread, design->files, design->linker.unit_count);
    unread_sort(unread);
}

void linked_design_add_name(LinkedDesign *design, const char *text) {
    NameHash hash = name_compute_hash(text, strlen(text));
    g_hash_table_insert(design->names, GSIZE_TO_POINTER(hash), (char *)text);
    g_hash_table_insert(design->names, GSIZE_TO_POINTER((uint32_t)hash), (char *)text);
}

const char *linked_design_get_name(LinkedDesign *design, const LinkedUnit *unit, NameHash name) {
    if (unit && !design->has_names[unit - design->linker.units]) {
        design->has_names[unit - design->linker.units] = true;
        const GArray *names = unit->unit->names;
        for (size_t offset = 0; offset < names->len; offset += strlen(names->data + offset) + 1) {
            linked_design_add_name(design, names->data + offset);
        }
    }
    const char *text = g_hash_table_lookup(design->names, GSIZE_TO_POINTER(name));
    return text ? text : "?";
}

const char *linked_design_get_symbol_name(LinkedDesign *design, uint32_t symbol) {
    return linked_design_get_name(design, linker_get_scope(&design->linker, symbol).unit,
                                  linker_get_symbol(&design->linker, symbol)->name);
}

const char *linked_design_get_scope_name(LinkedDesign *design, ScopeRef scope_ref) {
    NameHash name = scope_ref_get_scope(scope_ref)->name;
    return name ? linked_design_get_name(design, scope_ref.unit, name) : "";
}

const LoadedFile *linked_design_get_input(const LinkedDesign *design, const LinkedUnit *unit,
                                          uint32_t input) {
    const LoadedFile *file = design->files->pdata[unit - design->linker.units];
    return file->inputs->pdata[input];
}

Status linked_design_read_line(char **text, LinkedDesign *design, const LinkedUnit *unit,
                               SourcePosition position) {
    const LoadedFile *file = linked_design_get_input(design, unit, position.input);
    LexedFile *lexed = g_hash_table_lookup(design->sources, file);
    if (!lexed) {
        g_autoptr(GBytes) content = NULL;
        TRY(design->tree->read_file(&content, design->tree, &file->source));
        lexed = lexed_file_new_without_tokens(content);
        g_hash_table_insert(design->sources, (void *)file, lexed);
    }
    guint index = CLAMP(position.line, 1, lexed->line_starts->len) - 1;
    const char *start = lexed->text + g_array_index(lexed->line_starts, uint32_t, index);
    start += strspn(start, " \t");
    size_t length = strnlen(start, MAX_LINE_LENGTH);
    const char *newline = memchr(start, '\n', length);
    *text = g_strchomp(g_utf8_make_valid(start, newline ? newline - start : (gssize)length));
    return STATUS_OK;
}
