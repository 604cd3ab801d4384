// A serialized value is a sequence of length-prefixed byte strings.
#include "rtl/serialize.h"

#include <string.h>

typedef struct {
    uint64_t key, index;
} IndexEntry;

static void write_bytes(GByteArray *out, const void *bytes, size_t size) {
    uint32_t length = size;
    g_byte_array_append(out, (const guint8 *)&length, sizeof length);
    g_byte_array_append(out, bytes, length);
}

static const char *read_bytes(uint32_t *size, const char **cursor) {
    memcpy(size, *cursor, sizeof *size);
    *cursor += sizeof *size + *size;
    return *cursor - *size;
}

static void write_array(GByteArray *out, GArray *array) {
    write_bytes(out, array->data, (size_t)array->len * g_array_get_element_size(array));
}

// Uses g_array_new_take, because appending would round the capacity up to a power of two.
static GArray *read_array(const char **cursor, size_t element_size) {
    uint32_t size = 0;
    const char *bytes = read_bytes(&size, cursor);
    return g_array_new_take(g_memdup2(bytes, size), size / element_size, FALSE, element_size);
}

static void write_string(GByteArray *out, const char *text) {
    write_bytes(out, text, strlen(text));
}

static const char *read_string(const char **cursor, GStringChunk *strings) {
    uint32_t size = 0;
    const char *bytes = read_bytes(&size, cursor);
    return g_string_chunk_insert_len(strings, bytes, size);
}

static void write_diagnostic(GByteArray *out, const Diagnostic *diagnostic) {
    write_bytes(out, diagnostic, sizeof *diagnostic);
    write_string(out, diagnostic->message ? diagnostic->message : "");
}

static Diagnostic read_diagnostic(const char **cursor, GStringChunk *strings) {
    Diagnostic diagnostic;
    uint32_t size = 0;
    memcpy(&diagnostic, read_bytes(&size, cursor), sizeof diagnostic);
    const char *message = read_string(cursor, strings);
    diagnostic.message = *message ? g_intern_string(message) : NULL;
    return diagnostic;
}

static void write_macro_entries(GByteArray *out, GArray *entries) {
    write_array(out, entries);
    for (guint i = 0; i < entries->len; i++) {
        const MacroEntry *entry = &g_array_index(entries, MacroEntry, i);
        write_string(out, entry->name);
        if (entry->kind == MACRO_DEFINE) {
            write_string(out, entry->text);
        }
    }
}

static GArray *read_macro_entries(const char **cursor, GStringChunk *strings) {
    GArray *entries = read_array(cursor, sizeof(MacroEntry));
    for (guint i = 0; i < entries->len; i++) {
        MacroEntry *entry = &g_array_index(entries, MacroEntry, i);
        entry->name = read_string(cursor, strings);
        entry->text = entry->kind == MACRO_DEFINE ? read_string(cursor, strings) : NULL;
    }
    return entries;
}

FileDependencies file_dependencies_from_lexed(const LexedFile *lexed) {
    FileDependencies dependencies = {ARRAY_NEW(IncludeDirective), lexed->diagnostic,
                                     macro_summary_ref(&lexed->macros), NULL};
    for (guint i = 0; i < lexed->includes->len; i++) {
        const DirectiveSpan *span = &g_array_index(lexed->includes, DirectiveSpan, i);
        array_push(dependencies.includes,
                   &(IncludeDirective){span->name, lexed_file_get_line(lexed, span->start)});
    }
    return dependencies;
}

void file_dependencies_clear(FileDependencies *dependencies) {
    g_clear_pointer(&dependencies->includes, g_array_unref);
    macro_summary_clear(&dependencies->macros);
    g_clear_pointer(&dependencies->names, g_string_chunk_free);
}

GBytes *file_dependencies_to_bytes(const FileDependencies *dependencies) {
    GByteArray *out = g_byte_array_new();
    write_diagnostic(out, &dependencies->diagnostic);
    write_array(out, dependencies->includes);
    for (guint i = 0; i < dependencies->includes->len; i++) {
        write_string(out, g_array_index(dependencies->includes, IncludeDirective, i).name);
    }
    write_macro_entries(out, dependencies->macros.directives);
    write_macro_entries(out, dependencies->macros.references);
    write_array(out, dependencies->macros.definitions);
    write_bytes(out, &dependencies->macros.is_passive, sizeof(bool));
    return g_byte_array_free_to_bytes(out);
}

FileDependencies file_dependencies_from_bytes(GBytes *bytes) {
    const char *cursor = g_bytes_get_data(bytes, NULL);
    FileDependencies dependencies = {.names = g_string_chunk_new(g_bytes_get_size(bytes))};
    dependencies.diagnostic = read_diagnostic(&cursor, dependencies.names);
    dependencies.includes = read_array(&cursor, sizeof(IncludeDirective));
    for (guint i = 0; i < dependencies.includes->len; i++) {
        g_array_index(dependencies.includes, IncludeDirective, i).name =
            read_string(&cursor, dependencies.names);
    }
    dependencies.macros.directives = read_macro_entries(&cursor, dependencies.names);
    dependencies.macros.references = read_macro_entries(&cursor, dependencies.names);
    dependencies.macros.definitions = read_array(&cursor, sizeof(uint32_t));
    dependencies.macros.is_passive = *read_bytes(&(uint32_t){0}, &cursor);
    return dependencies;
}

static void write_index(GByteArray *out, GHashTable *index) {
    g_autoptr(GArray) entries = ARRAY_NEW(IndexEntry);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, index);
    for (gpointer key, value; g_hash_table_iter_next(&iterator, &key, &value);) {
        array_push(entries, &(IndexEntry){GPOINTER_TO_SIZE(key), GPOINTER_TO_SIZE(value)});
    }
    write_array(out, entries);
}

static GHashTable *read_index(const char **cursor) {
    g_autoptr(GArray) entries = read_array(cursor, sizeof(IndexEntry));
    GHashTable *index = index_map_new();
    for (guint i = 0; i < entries->len; i++) {
        IndexEntry entry = g_array_index(entries, IndexEntry, i);
        g_hash_table_insert(index, GSIZE_TO_POINTER(entry.key), GSIZE_TO_POINTER(entry.index));
    }
    return index;
}

GBytes *unit_to_bytes(const Unit *unit) {
    GByteArray *out = g_byte_array_new();
    write_diagnostic(out, &unit->diagnostic);
#define WRITE_ARRAY(member, Type) write_array(out, unit->member);
    UNIT_ARRAYS(WRITE_ARRAY)
    write_index(out, unit->symbols.index);
    for (guint i = 0; i < unit->blocks->len; i++) {
        const Block *block = &g_array_index(unit->blocks, UnitBlock, i).block;
        write_string(out, block->module);
        write_string(out, block->text);
        write_string(out, block->comment);
    }
    return g_byte_array_free_to_bytes(out);
}

Unit *unit_from_bytes(GBytes *bytes) {
    const char *cursor = g_bytes_get_data(bytes, NULL);
    Unit *unit = g_atomic_rc_box_new0(Unit);
    unit->memory_bytes = 8192 + g_bytes_get_size(bytes);
    unit->strings = g_string_chunk_new(1024);
    unit->diagnostic = read_diagnostic(&cursor, unit->strings);
#define READ_ARRAY(member, Type) unit->member = read_array(&cursor, sizeof(Type));
    UNIT_ARRAYS(READ_ARRAY)
    unit->symbols.index = read_index(&cursor);
    for (guint i = 0; i < unit->blocks->len; i++) {
        Block *block = &g_array_index(unit->blocks, UnitBlock, i).block;
        block->module = read_string(&cursor, unit->strings);
        block->text = read_string(&cursor, unit->strings);
        block->comment = read_string(&cursor, unit->strings);
    }
    return unit;
}
