#include "datasets/mining/block_diff.h"

#include <string.h>

// Above this many block pairs between a file's first and last change, duplicates are matched in
// order instead of aligned.
constexpr size_t MAX_ALIGNMENT_CELLS = 1 << 22;

typedef struct {
    BlockMatch *matches;
    size_t count;
    bool is_paired;
} BlockSpan;

static bool has_same_tokens(const BlockMatch *a, const BlockMatch *b) {
    return a->block->token_hash == b->block->token_hash;
}

static void mark_matched(BlockMatch *a, BlockMatch *b) {
    a->is_matched = true;
    b->is_matched = true;
}

// Matches along the minimum edit script. A substitution costs one edit, so among duplicates the
// block at the position of the new text is the one that changed.
static void align_by_edit_distance(BlockSpan a, BlockSpan b) {
    size_t stride = b.count + 1;
    g_autofree uint32_t *costs =
        g_new(uint32_t, (a.count + 1) * stride); // the edit distance of each pair of prefixes
    for (size_t i = 0; i <= a.count; i++) {
        for (size_t j = 0; j <= b.count; j++) {
            uint32_t *cost = &costs[i * stride + j];
            if (i == 0 || j == 0) {
                *cost = i + j;
                continue;
            }
            uint32_t substitution_cost =
                *(cost - stride - 1) + !has_same_tokens(&a.matches[i - 1], &b.matches[j - 1]);
            *cost = MIN(substitution_cost, MIN(*(cost - stride), *(cost - 1)) + 1);
        }
    }
    for (size_t i = a.count, j = b.count; i > 0 && j > 0;) {
        const uint32_t *cost = &costs[i * stride + j];
        if (has_same_tokens(&a.matches[i - 1], &b.matches[j - 1])) {
            mark_matched(&a.matches[--i], &b.matches[--j]);
        } else if (*cost == *(cost - stride) + 1) {
            i--;
        } else if (*cost == *(cost - 1) + 1) {
            j--;
        } else {
            i--;
            j--;
        }
    }
}

// Matches the remaining blocks with equal tokens, in FIFO order.
static void match_in_any_order(BlockSpan a, BlockSpan b) {
    g_autoptr(GHashTable) unmatched_by_hash =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_queue_free);
    for (BlockMatch *match = b.matches; match < b.matches + b.count; match++) {
        if (!match->is_matched) {
            GQueue *duplicates = g_hash_table_lookup(unmatched_by_hash, &match->block->token_hash);
            if (!duplicates) {
                duplicates = g_queue_new();
                g_hash_table_insert(unmatched_by_hash, (gpointer)&match->block->token_hash,
                                    duplicates);
            }
            g_queue_push_tail(duplicates, match);
        }
    }
    for (BlockMatch *match = a.matches; match < a.matches + a.count; match++) {
        GQueue *duplicates =
            match->is_matched ? NULL
                              : g_hash_table_lookup(unmatched_by_hash, &match->block->token_hash);
        if (duplicates && !g_queue_is_empty(duplicates)) {
            mark_matched(match, g_queue_pop_head(duplicates));
        }
    }
}

static void match_file(BlockSpan a, BlockSpan b) {
    for (; a.count > 0 && b.count > 0 && has_same_tokens(a.matches, b.matches);
         a.count--, b.count--) {
        mark_matched(a.matches++, b.matches++);
    }
    while (a.count > 0 && b.count > 0 &&
           has_same_tokens(&a.matches[a.count - 1], &b.matches[b.count - 1])) {
        mark_matched(&a.matches[--a.count], &b.matches[--b.count]);
    }
    if (a.count == 0 || b.count == 0) {
        return;
    }
    if (a.count * b.count <= MAX_ALIGNMENT_CELLS) {
        align_by_edit_distance(a, b);
    }
    match_in_any_order(a, b);
}

static GArray *split_into_files(BlockMatch *matches, size_t count) {
    GArray *files = g_array_new(FALSE, FALSE, sizeof(BlockSpan));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && g_str_equal(matches[end].block->file, matches[first].block->file)) {
            end++;
        }
        g_array_append_val(files, ((BlockSpan){matches + first, end - first, false}));
    }
    return files;
}

typedef const char *(*FileKeyFunction)(const BlockSpan *file);

static const char *get_file_path(const BlockSpan *file) {
    return file->matches->block->file;
}

static const char *get_module_name(const BlockSpan *file) {
    return file->matches->block->module;
}

static void pair_files(GArray *before, GArray *after, FileKeyFunction get_key) {
    g_autoptr(GHashTable) unpaired = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = after->len; i-- > 0;) {
        BlockSpan *file = &g_array_index(after, BlockSpan, i);
        if (!file->is_paired) {
            g_hash_table_insert(unpaired, (gpointer)get_key(file), file);
        }
    }
    for (guint i = 0; i < before->len; i++) {
        BlockSpan *file = &g_array_index(before, BlockSpan, i);
        BlockSpan *successor =
            file->is_paired ? NULL : g_hash_table_lookup(unpaired, get_key(file));
        if (successor && !successor->is_paired) {
            file->is_paired = true;
            successor->is_paired = true;
            match_file(*file, *successor);
        }
    }
}

void block_diff_match(BlockMatch *before, size_t before_count, BlockMatch *after,
                      size_t after_count) {
    g_autoptr(GArray) files_before = split_into_files(before, before_count);
    g_autoptr(GArray) files_after = split_into_files(after, after_count);
    pair_files(files_before, files_after, get_file_path);
    pair_files(files_before, files_after, get_module_name); // renamed files
    match_in_any_order((BlockSpan){before, before_count, false},
                       (BlockSpan){after, after_count, false});
}
