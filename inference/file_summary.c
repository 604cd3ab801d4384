#include "inference/file_summary.h"

#include "rtl/design/content_class.h"
#include "rtl/design/text_scanner.h"

enum { WINDOW_SIZE = 5 };

uint64_t file_summary_hash_name(const char *name, size_t length) {
    return cache_key_from_bytes(name, length).low & ~(uint64_t)NAME_IS_PACKAGE;
}

static bool is_identifier(TextToken token) {
    return token.start < token.end && (g_ascii_isalpha(*token.start) || *token.start == '_');
}

static bool is_lifetime(TextToken token) {
    return text_token_equals(token, "automatic") || text_token_equals(token, "static");
}

static bool starts_definition(TextToken token) {
    return text_token_equals(token, "module") || text_token_equals(token, "macromodule") ||
           text_token_equals(token, "interface") || text_token_equals(token, "package");
}

// These examine name[0], and may read two tokens on either side of it.
static bool is_definition(const TextToken *name) {
    return !is_lifetime(*name) && starts_definition(name[is_lifetime(name[-1]) ? -2 : -1]);
}

// Matches `name #`, `name instance (`, `name instance [` and "`define MACRO name", but not the
// label in `begin : name if (`.
static bool is_instantiation(const TextToken *name) {
    if (text_token_equals(name[-1], ":") &&
        (text_token_equals(name[-2], "begin") || text_token_equals(name[-2], "end"))) {
        return false;
    }
    return text_token_equals(name[1], "#") ||
           (is_identifier(name[1]) &&
            (text_token_equals(name[2], "(") || text_token_equals(name[2], "["))) ||
           (text_token_equals(name[-2], "`define") && !text_token_equals(name[1], "."));
}

static bool is_qualifier(const TextToken *name) {
    return text_token_equals(name[1], ":") && text_token_equals(name[2], ":");
}

static GBytes *summarize_text(const char *text, size_t size) {
    const char *end = text + size;
    g_autoptr(GByteArray) names = g_byte_array_new();
    g_autoptr(GHashTable) references = g_hash_table_new(NULL, NULL);
    TextToken window[WINDOW_SIZE];
    for (int i = 0; i < WINDOW_SIZE; i++) {
        window[i] = (TextToken){text, text};
    }
    for (const TextToken *name = &window[WINDOW_SIZE / 2]; name->start < end;) {
        memmove(window, window + 1, (WINDOW_SIZE - 1) * sizeof *window);
        TextToken *last = &window[WINDOW_SIZE - 1];
        *last = text_read_token(last->end, end);
        if (text_token_equals(*last, "bind")) { // a bound checker is not part of the design
            last->end = text_skip_past(last->end, end, ";");
        }
        if (is_identifier(*name) &&
            (is_definition(name) || is_instantiation(name) || is_qualifier(name))) {
            uint64_t hash = file_summary_hash_name(name->start, name->end - name->start);
            hash |=
                is_qualifier(name) || text_token_equals(name[-1], "package") ? NAME_IS_PACKAGE : 0;
            if (is_definition(name)) {
                g_byte_array_append(names, (const guint8 *)&hash, sizeof hash);
            } else {
                g_hash_table_add(references, GSIZE_TO_POINTER(hash));
            }
        }
    }
    uint32_t definition_count = names->len / sizeof(uint64_t);
    guint reference_count = 0;
    g_autofree gpointer *hashes = g_hash_table_get_keys_as_array(references, &reference_count);
    g_byte_array_append(names, (const guint8 *)hashes, reference_count * sizeof(uint64_t));
    FileSummary header = {content_classify(text, size), definition_count,
                          definition_count + reference_count,
                          memmem(text, size, "`define", strlen("`define")) != NULL};
    g_byte_array_prepend(names, (const guint8 *)&header, offsetof(FileSummary, names));
    return g_byte_array_free_to_bytes(g_steal_pointer(&names));
}

Status file_summary_load(FileSummary **out, SourceTree *tree, const SourceFile *file,
                         DiskCache *cache) {
    CacheKey key = cache_key_combine(cache_key_from_string("file summary"),
                                     cache_key_from_bytes(&file->key, sizeof file->key));
    GBytes *summary = disk_cache_get(cache, key);
    size_t size = 0;
    if (!summary) {
        g_autoptr(GBytes) content = NULL;
        TRY(tree->read_file(&content, tree, file));
        const char *text = g_bytes_get_data(content, &size);
        summary = summarize_text(size ? text : "", size);
        disk_cache_put(cache, key, summary);
    }
    *out = g_bytes_unref_to_data(summary, &size);
    return STATUS_OK;
}
