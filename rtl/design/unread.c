#include "rtl/design/unread.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED_ENTRIES = 8 };

static const struct {
    const char *id, *singular, *plural;
    bool is_partial_file;
} causes[UNREAD_CAUSE_COUNT] = {
    [UNREAD_LANGUAGE] = {"language", "file in another language", "files in another language", true},
    [UNREAD_EXTENSION] = {"extension", "file with another extension",
                          "files with another extension", true},
    [UNREAD_FILE] = {"unreadable", "unreadable file", "unreadable files", true},
    [UNREAD_SUBMODULE] = {"submodule", "submodule", "submodules", true},
    [UNREAD_LFS_POINTER] = {"lfs-pointer", "Git LFS pointer", "Git LFS pointers", true},
    [UNREAD_ENCRYPTED] = {"encrypted", "encrypted file", "encrypted files", true},
    [UNREAD_NETLIST] = {"netlist", "gate-level netlist", "gate-level netlists", false},
    [UNREAD_LIMIT] = {"limit", "exceeded limit", "exceeded limits", true},
    [UNREAD_INCLUDE] = {"missing-include", "missing include", "missing includes", false},
    [UNREAD_MACRO] = {"undefined-macro", "undefined macro", "undefined macros", false},
    [UNREAD_SYNTAX] = {"syntax", "file with a syntax error", "files with a syntax error", true},
    [UNREAD_MODULE] = {"missing-module", "missing module", "missing modules", false},
    [UNREAD_EXCLUDED] = {"excluded", "excluded module", "excluded modules", false},
};

void unread_add(Unread *unread, UnreadEntry entry, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!unread->strings) {
        unread->strings = g_string_chunk_new(1024);
    }
    if (unread->count == unread->capacity) {
        unread->capacity = 2 * unread->capacity + 8;
        unread->entries = g_renew(UnreadEntry, unread->entries, unread->capacity);
    }
    entry.file = g_string_chunk_insert(unread->strings, entry.file);
    entry.name = entry.name ? g_string_chunk_insert(unread->strings, entry.name) : NULL;
    entry.reason = g_string_chunk_insert(unread->strings, reason);
    unread->entries[unread->count++] = entry;
}

void unread_add_all(Unread *unread, const Unread *other) {
    for (size_t i = 0; i < other->count; i++) {
        unread_add(unread, other->entries[i], "%s", other->entries[i].reason);
    }
}

static int compare_entries(const void *first, const void *second) {
    const UnreadEntry *a = first;
    const UnreadEntry *b = second;
    int order = a->cause != b->cause ? a->cause - b->cause : strcmp(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    return order ? order : strcmp(a->reason, b->reason);
}

void unread_sort(Unread *unread) {
    if (unread->count == 0) {
        return;
    }
    qsort(unread->entries, unread->count, sizeof(UnreadEntry), compare_entries);
    size_t unique_count = 1;
    for (size_t i = 1; i < unread->count; i++) {
        if (compare_entries(&unread->entries[unique_count - 1], &unread->entries[i]) != 0) {
            unread->entries[unique_count++] = unread->entries[i];
        }
    }
    unread->count = unique_count;
}

void unread_clear(Unread *unread) {
    g_free(unread->entries);
    g_clear_pointer(&unread->strings, g_string_chunk_free);
    *unread = (Unread){0};
}

bool unread_is_file_partial(const Unread *unread, const char *file) {
    for (size_t i = 0; i < unread->count; i++) {
        const UnreadEntry *entry = &unread->entries[i];
        if (causes[entry->cause].is_partial_file && g_str_equal(entry->file, file)) {
            return true;
        }
    }
    return false;
}

json_t *unread_to_json(const Unread *unread) {
    json_t *array = json_array();
    for (size_t i = 0; i < unread->count; i++) {
        const UnreadEntry *entry = &unread->entries[i];
        json_array_append_new(
            array,
            json_pack("{s:o, s:o?, s:o, s:s, s:o*, s:o*}", "file", json_make_string(entry->file),
                      "line", entry->line ? json_integer(entry->line) : NULL, "reason",
                      json_make_string(entry->reason), "cause", causes[entry->cause].id, "name",
                      entry->name ? json_make_string(entry->name) : NULL, "accepted",
                      entry->is_accepted ? json_true() : NULL));
    }
    return array;
}

char *unread_format_entry(const UnreadEntry *entry) {
    g_autofree char *text =
        entry->line ? g_strdup_printf("%s:%u: %s", entry->file, entry->line, entry->reason)
                    : g_strdup_printf("%s: %s", entry->file, entry->reason);
    return log_sanitize_text(text, "");
}

// A name that is missing in many files counts once.
static void append_cause(GString *text, const UnreadEntry *entries, size_t entry_count,
                         bool with_example) {
    g_autoptr(GHashTable) subjects = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < entry_count; i++) {
        g_hash_table_add(subjects, (char *)(entries[i].name ? entries[i].name : entries[i].file));
    }
    guint count = g_hash_table_size(subjects);
    const char *separator = text->len ? ", " : "";
    g_string_append_printf(text, "%s%u %s", with_example ? "\n  " : separator, count,
                           count == 1 ? causes[entries->cause].singular
                                      : causes[entries->cause].plural);
    if (with_example) {
        g_autofree char *example = unread_format_entry(entries);
        g_string_append_printf(text, "%s %s", count == 1 ? ":" : ", such as", example);
    }
}

static char *format_causes(const Unread *unread, bool with_examples) {
    GString *text = g_string_new(NULL);
    for (size_t first = 0, end = 0; first < unread->count; first = end) {
        UnreadCause cause = unread->entries[first].cause;
        while (end < unread->count && unread->entries[end].cause == cause) {
            end++;
        }
        if (cause != UNREAD_EXCLUDED) {
            append_cause(text, &unread->entries[first], end - first, with_examples);
        }
    }
    return g_string_free(text, FALSE);
}

char *unread_format_counts(const Unread *unread) {
    return format_causes(unread, false);
}

static char *format_entries(const Unread *unread, size_t count) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *line = unread_format_entry(&unread->entries[i]);
        g_string_append_printf(text, "\n  %s", line);
    }
    return g_string_free(text, FALSE);
}

bool unread_log_summary(const Unread *unread) {
    size_t count = unread->count;
    while (count > 0 && unread->entries[count - 1].cause == UNREAD_EXCLUDED) {
        count--;
    }
    g_autofree char *lines =
        count <= MAX_LISTED_ENTRIES ? format_entries(unread, count) : format_causes(unread, true);
    if (*lines) {
        log_warning("the design was read only in part:%s", lines);
    }
    return *lines != '\0';
}
