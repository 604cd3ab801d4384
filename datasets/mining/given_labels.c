#include "datasets/mining/given_labels.h"

#include "datasets/mining/site_labels.h"
#include "datasets/mining/skipped_code.h"
#include "datasets/shards/writer.h"

// As in mining, `skip` applies only below the directory that `paths` names, and not to a named
// file.
static bool is_selected(const SourceFile *file, char *const *paths, Repository *repository,
                        const MiningRules *rules) {
    size_t prefix_length = 0;
    for (; *paths; paths++) {
        g_autofree char *path = tree_normalize_path(*paths);
        size_t length = strlen(path);
        if (g_str_equal(file->path, path)) {
            return true;
        }
        if (g_str_has_prefix(file->path, path) && file->path[length] == '/') {
            prefix_length = MAX(prefix_length, length + 1);
        }
    }
    git_oid blob;
    git_oid_fromraw(&blob, file->key.bytes);
    return !layout_skips_class(rules->layout, path_classify(file->path + prefix_length)) &&
           !path_matches_patterns(file->path, rules->settings->exclude) &&
           !skipped_code_matches_blob(repository, rules->layout, &blob);
}

Status given_labels_read_snapshots(SourceTree **sources, IpChange *change, Repository *repository,
                                   const MiningRules *rules, const ImportLine *line) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(line->paths); i++) {
        g_strv_builder_add(builder, json_string_value(json_array_get(line->paths, i)));
    }
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    TRY(repository_open_sources(sources, repository, line->revision, paths));
    SourceFile *files = (SourceFile *)(*sources)->files; // const only for the front end
    size_t file_count = 0;
    for (size_t i = 0; i < (*sources)->file_count; i++) {
        if (is_selected(&files[i], paths, repository, rules)) {
            files[file_count++] = files[i];
        }
    }
    (*sources)->file_count = file_count;
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        TRY(frontend_build_design_with_kinds(
            &change->parts[part].snapshot, rules->frontend, *sources,
            part == PART_SITES ? SITE_BLOCK_KINDS : rules->kinds, DESIGN_ALL_PARTS));
    }
    ip_change_set_files(change, *sources);
    return STATUS_OK;
}

// A range with a kind is a block as `export` and `blocks` print it, and selects only that block.
static bool selects_block(const ImportRange *range, const char *path, const Block *block) {
    bool has_lines =
        range->kind >= 0
            ? (int)block->kind == range->kind && block->first_line == range->first_line &&
                  block->last_line == range->last_line
            : block->first_line <= range->last_line && range->first_line <= block->last_line;
    return has_lines && g_strcmp0(block->file, path) == 0;
}

bool given_labels_equal_blocks(const ChangeLabels *labels, json_t *blocks) {
    bool is_equal = json_array_size(blocks) == labels->relevant_blocks->len;
    for (guint i = 0; is_equal && i < labels->relevant_blocks->len; i++) {
        ImportRange range;
        is_equal =
            import_range_parse(&range, json_array_get(blocks, i)) == STATUS_OK && range.kind >= 0 &&
            selects_block(
                &range, range.file,
                &labels->snapshot->blocks[g_array_index(labels->relevant_blocks, uint32_t, i)]);
    }
    return is_equal;
}

Status given_labels_set_blocks(ChangeLabels *labels, json_t *blocks) {
    const Design *design = labels->snapshot;
    g_autofree bool *is_relevant = g_new0(bool, design->block_count);
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        ImportRange range;
        TRY(import_range_parse(&range, json_array_get(blocks, i)));
        g_autofree char *path = tree_normalize_path(range.file);
        bool has_block = false;
        for (uint32_t j = 0; j < design->block_count; j++) {
            if (selects_block(&range, path, &design->blocks[j])) {
                is_relevant[j] = has_block = true;
            }
        }
        if (!has_block) {
            return error_input("blocks[%zu]: no candidate block %s %s:%u-%u; see the settings "
                               "kinds and skip, and give lines outside blocks as \"hunks\"",
                               i, range.kind >= 0 ? "of that kind is exactly at" : "overlaps",
                               range.file, range.first_line, range.last_line);
        }
    }
    g_array_set_size(labels->relevant_blocks, 0);
    for (uint32_t i = 0; i < design->block_count; i++) {
        if (is_relevant[i]) {
            g_array_append_val(labels->relevant_blocks, i);
        }
    }
    labels->filter_reason =
        labels->relevant_blocks->len > 0 ? FILTER_KEPT : FILTER_NO_BLOCK_CHANGED;
    return STATUS_OK;
}

static Status resolve_hunk(Hunk *hunk, SourceTree *sources, json_t *object) {
    ImportRange range;
    TRY(import_range_parse(&range, object));
    g_autofree char *path = tree_normalize_path(range.file);
    const SourceFile *file = path ? commit_sources_find_file(sources, path) : NULL;
    if (!file) {
        return error_input("%s is not a design file in \"paths\" at this revision", range.file);
    }
    g_autoptr(GBytes) content = NULL;
    TRY(sources->read_file(&content, sources, file));
    g_autofree char *text = site_labels_decode_text(content);
    uint32_t line_count = 0;
    for (const char *next = text; *next; next++) {
        line_count += *next == '\n' || !next[1];
    }
    if (range.last_line > line_count + (range.action == HUNK_INSERT)) {
        return error_input("%s has %u lines, but last_line is %u", path, line_count,
                           range.last_line);
    }
    *hunk = (Hunk){file - sources->files, range.first_line, range.last_line, range.added_line_count,
                   range.action};
    return STATUS_OK;
}

static int compare_hunks(gconstpointer first, gconstpointer second) {
    const Hunk *a = first;
    const Hunk *b = second;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->first_line > b->first_line) - (a->first_line < b->first_line);
}

Status given_labels_set_hunks(IpChange *change, SourceTree *sources, json_t *hunks) {
    g_array_set_size(change->hunks, json_array_size(hunks));
    for (guint i = 0; i < change->hunks->len; i++) {
        TRY(resolve_hunk(&g_array_index(change->hunks, Hunk, i), sources,
                         json_array_get(hunks, i)));
    }
    g_array_sort(change->hunks, compare_hunks);
    ChangeLabels *labels = &change->parts[PART_SITES];
    g_array_set_size(labels->relevant_blocks, 0);
    site_labels_find_blocks(labels->relevant_blocks, labels->snapshot, sources, change->hunks);
    labels->filter_reason = change->hunks->len > 0 ? FILTER_KEPT : FILTER_NO_HUNK;
    return STATUS_OK;
}
