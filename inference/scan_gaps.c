#include "inference/scan_gaps.h"

#include "rtl/design/paths.h"
#include "rtl/design/text_scanner.h"
#include "rtl/file_gaps.h"
#include "rtl/module_gaps.h"

void scan_gaps_collect(Unread *unread, const Circuit *circuit) {
    file_gaps_collect(unread, circuit->files, circuit->tree);
    module_gaps_collect(unread, circuit->files, circuit->tree->file_count);
    unread_sort(unread);
}

void scan_gaps_accept_matching(Unread *unread, char *const *patterns) {
    for (size_t i = 0; i < unread->count; i++) {
        UnreadEntry *entry = &unread->entries[i];
        entry->is_accepted |= path_matches_patterns(entry->file, patterns) ||
                              (entry->name && path_matches_patterns(entry->name, patterns));
    }
}

// Hashes the tokens of every call of `macro` in `text`, since its arguments may hold any logic.
// Hashes all of `text` if the calls are only in other macros' expansions.
static CacheKey hash_macro_calls(const char *text, size_t size, const char *macro) {
    const char *end = text + size;
    g_autofree char *directive = g_strconcat("`", macro, NULL);
    g_autoptr(GString) calls = g_string_new(NULL);
    int depth = 0;
    bool follows_macro = false;
    for (TextToken token = text_read_token(text, end); token.start < end;
         token = text_read_token(token.end, end)) {
        depth += (follows_macro || depth > 0) && text_token_equals(token, "(");
        follows_macro = text_token_equals(token, directive);
        if (follows_macro || depth > 0) {
            g_string_append_c(g_string_append_len(calls, token.start, token.end - token.start),
                              ' ');
        }
        depth -= depth > 0 && text_token_equals(token, ")");
    }
    return calls->len ? cache_key_from_bytes(calls->str, calls->len)
                      : cache_key_from_bytes(text, size);
}

// Identifies a gap regardless of its path. Returns false if there is nothing to identify it by.
static bool compute_gap_key(CacheKey *key, const UnreadEntry *entry, SourceTree *tree) {
    SourceFile file;
    g_autoptr(GBytes) content = NULL;
    if (entry->cause == UNREAD_MODULE || entry->cause == UNREAD_INCLUDE ||
        entry->cause == UNREAD_SUBMODULE) {
        *key = cache_key_from_string(entry->reason); // has the name, or the submodule's commit
    } else if (!tree->find_file(&file, tree, entry->file) ||
               tree->read_file(&content, tree, &file) != STATUS_OK) {
        return false;
    } else if (entry->cause == UNREAD_MACRO) {
        *key = hash_macro_calls(g_bytes_get_data(content, NULL), g_bytes_get_size(content),
                                entry->name);
    } else {
        *key = cache_key_from_bytes(&file.key, sizeof file.key);
    }
    *key = cache_key_combine(*key, (CacheKey){.low = entry->cause});
    return true;
}

void scan_gaps_accept_trusted(Unread *unread, const Circuit *circuit, const Circuit *trusted) {
    g_auto(Unread) trusted_gaps = {0};
    scan_gaps_collect(&trusted_gaps, trusted);
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_int64_hash, cache_key_equal, g_free, NULL);
    CacheKey key;
    for (size_t i = 0; i < trusted_gaps.count; i++) {
        if (compute_gap_key(&key, &trusted_gaps.entries[i], trusted->tree)) {
            g_hash_table_add(keys, g_memdup2(&key, sizeof key));
        }
    }
    for (size_t i = 0; i < unread->count; i++) {
        UnreadEntry *entry = &unread->entries[i];
        entry->is_accepted |=
            compute_gap_key(&key, entry, circuit->tree) && g_hash_table_contains(keys, &key);
    }
}
