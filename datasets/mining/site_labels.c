#include "datasets/mining/site_labels.h"

#include "base/bom.h"
#include "datasets/mining/git.h"
#include "datasets/mining/line_diff.h"

// As in Git, a renamed file keeps at least half of its lines. A commit with more pairs of a deleted
// and an added file than the limit is searched only for equal base names.
constexpr double MIN_RENAME_SIMILARITY = 0.5;
constexpr size_t MAX_RENAME_PAIRS = 10000;

char *site_labels_decode_text(GBytes *content) {
    size_t size = 0;
    const char *bytes = g_bytes_get_data(content, &size);
    GString *text = g_string_new_take(g_utf8_make_valid(size > 0 ? bytes : "", (gssize)size));
    if (!strchr(text->str, '\n')) {
        g_strdelimit(text->str, "\r", '\n');
    }
    g_string_replace(text, "\r\n", "\n", 0);
    g_string_erase(text, 0, bom_get_length(text->str));
    return g_string_free_and_steal(text);
}

static Status read_text(char **text, SourceTree *sources, const SourceFile *file) {
    g_autoptr(GBytes) content = NULL;
    TRY(sources->read_file(&content, sources, file));
    *text = site_labels_decode_text(content);
    return STATUS_OK;
}

// The files that only one side of the commit has.
typedef struct {
    SourceTree *sources;
    GPtrArray *files;      // of const SourceFile
    GHashTable *line_sets; // from those files to their line_diff_collect_lines, filled on demand
} UnpairedFiles;

static UnpairedFiles list_unpaired_files(SourceTree *sources, const SourceTree *other) {
    UnpairedFiles unpaired = {
        sources, g_ptr_array_new(),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    for (size_t i = 0; i < sources->file_count; i++) {
        if (!commit_sources_find_file(other, sources->files[i].path)) {
            g_ptr_array_add(unpaired.files, (gpointer)&sources->files[i]);
        }
    }
    return unpaired;
}

static void unpaired_files_clear(UnpairedFiles *unpaired) {
    g_ptr_array_unref(unpaired->files);
    g_hash_table_unref(unpaired->line_sets);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UnpairedFiles, unpaired_files_clear)

static Status get_line_set(GHashTable **lines, const UnpairedFiles *unpaired,
                           const SourceFile *file) {
    *lines = g_hash_table_lookup(unpaired->line_sets, file);
    if (!*lines) {
        g_autofree char *text = NULL;
        TRY(read_text(&text, unpaired->sources, file));
        *lines = line_diff_collect_lines(text);
        g_hash_table_insert(unpaired->line_sets, (gpointer)file, *lines);
    }
    return STATUS_OK;
}

static double compute_similarity(GHashTable *a, GHashTable *b) {
    guint shared_count = 0;
    GHashTableIter lines;
    g_hash_table_iter_init(&lines, a);
    for (gpointer line; g_hash_table_iter_next(&lines, &line, NULL);) {
        shared_count += g_hash_table_contains(b, line);
    }
    return (double)shared_count / MAX(1, MAX(g_hash_table_size(a), g_hash_table_size(b)));
}

static const char *get_base_name(const SourceFile *file) {
    const char *slash = strrchr(file->path, '/');
    return slash ? slash + 1 : file->path;
}

// Sets *successor to the added file that is most similar to the deleted `file`, if any.
static Status find_renamed_file(const SourceFile **successor, const SourceFile *file,
                                const UnpairedFiles *deleted, const UnpairedFiles *added) {
    bool compares_all = (size_t)deleted->files->len * added->files->len <= MAX_RENAME_PAIRS;
    double best_similarity = 0;
    for (guint i = 0; i < added->files->len; i++) {
        const SourceFile *candidate = added->files->pdata[i];
        if (!compares_all && !g_str_equal(get_base_name(file), get_base_name(candidate))) {
            continue;
        }
        GHashTable *old_lines = NULL;
        GHashTable *new_lines = NULL;
        TRY(get_line_set(&old_lines, deleted, file));
        TRY(get_line_set(&new_lines, added, candidate));
        double similarity = compute_similarity(old_lines, new_lines);
        if (similarity >= MIN_RENAME_SIMILARITY && similarity > best_similarity) {
            best_similarity = similarity;
            *successor = candidate;
        }
    }
    return STATUS_OK;
}

Status site_labels_find_hunks(GArray *hunks, uint64_t *change_hash, SourceTree *before,
                              SourceTree *after) {
    g_auto(UnpairedFiles) deleted = list_unpaired_files(before, after);
    g_auto(UnpairedFiles) added = list_unpaired_files(after, before);
    *change_hash = 0;
    for (uint32_t i = 0; i < before->file_count; i++) {
        const SourceFile *file = &before->files[i];
        const SourceFile *successor = commit_sources_find_file(after, file->path);
        TRY(successor ? STATUS_OK : find_renamed_file(&successor, file, &deleted, &added));
        if (successor && memcmp(&file->key, &successor->key, sizeof file->key) != 0) {
            g_autofree char *old_text = NULL;
            g_autofree char *new_text = NULL;
            TRY(read_text(&old_text, before, file));
            TRY(read_text(&new_text, after, successor));
            TRY(line_diff_find_hunks(hunks, change_hash, i, old_text, new_text));
        }
    }
    return STATUS_OK;
}

static bool touches_block(const Hunk *hunk, const Block *block) {
    return hunk->action == HUNK_INSERT
               ? block->first_line <= hunk->first_line && hunk->last_line <= block->last_line
               : block->first_line <= hunk->last_line && hunk->first_line <= block->last_line;
}

static bool touches_any_hunk(const Block *block, const SourceTree *sources, const GArray *hunks) {
    for (guint i = 0; i < hunks->len; i++) {
        const Hunk *hunk = &g_array_index(hunks, Hunk, i);
        if (touches_block(hunk, block) &&
            g_str_equal(sources->files[hunk->file].path, block->file)) {
            return true;
        }
    }
    return false;
}

static bool is_copy(const Block *a, const Block *b) {
    return a->token_hash == b->token_hash && g_str_equal(a->file, b->file);
}

void site_labels_resolve_copies(BlockMatch *matches, uint32_t count, const SourceTree *sources,
                                const GArray *hunks) {
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && is_copy(matches[end].block, matches[first].block)) {
            end++;
        }
        for (uint32_t i = first, j = first; end - first > 1 && i < end; i++) {
            if (matches[i].is_matched || touches_any_hunk(matches[i].block, sources, hunks)) {
                continue;
            }
            while (j < end &&
                   !(matches[j].is_matched && touches_any_hunk(matches[j].block, sources, hunks))) {
                j++;
            }
            if (j < end) {
                matches[i].is_matched = true;
                matches[j].is_matched = false;
            }
        }
    }
}

void site_labels_find_blocks(GArray *blocks, const Design *design, const SourceTree *sources,
                             const GArray *hunks) {
    for (uint32_t i = 0; i < design->block_count; i++) {
        if (touches_any_hunk(&design->blocks[i], sources, hunks)) {
            g_array_append_val(blocks, i);
        }
    }
}
