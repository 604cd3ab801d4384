#include "datasets/mining/hunks.h"

static const SourceFile *find_file(IpVersion version, const char *path) {
    return commit_sources_find_file(version.sources, path);
}

static bool is_modified(const SourceFile *file, const SourceFile *other) {
    return !other || memcmp(&file->key, &other->key, sizeof file->key) != 0;
}

static git_oid get_blob_id(const SourceFile *file) {
    git_oid id;
    git_oid_fromraw(&id, file->key.bytes);
    return id;
}

// Returns the first changed file that was read only in part, or NULL.
static const char *find_partial_file(IpVersion version, IpVersion other_version) {
    for (size_t i = 0; i < version.sources->file_count; i++) {
        const SourceFile *file = &version.sources->files[i];
        if (is_modified(file, find_file(other_version, file->path)) &&
            unread_is_file_partial(&version.design->unread, file->path)) {
            return file->path;
        }
    }
    return NULL;
}

static bool is_in_block(const Design *design, const char *path, int line) {
    for (const Block *block = design->blocks; block < design->blocks + design->block_count;
         block++) {
        if (block->first_line <= (uint32_t)line && (uint32_t)line <= block->last_line &&
            g_str_equal(block->file, path)) {
            return true;
        }
    }
    return false;
}

// A hunk of only blank lines and `//` comments counts as mapped, regardless of its position.
static bool is_hunk_mapped(git_patch *patch, size_t hunk_index, const char *path,
                           const Design *before, const Design *after) {
    bool has_code = false;
    const git_diff_line *line = NULL;
    for (size_t i = 0; git_patch_get_line_in_hunk(&line, patch, hunk_index, i) == 0; i++) {
        bool is_added = line->origin == GIT_DIFF_LINE_ADDITION;
        if (!is_added && line->origin != GIT_DIFF_LINE_DELETION) {
            continue;
        }
        if (is_in_block(is_added ? after : before, path,
                        is_added ? line->new_lineno : line->old_lineno)) {
            return true;
        }
        g_autofree char *text = g_strstrip(g_strndup(line->content, line->content_len));
        has_code = has_code || (*text && !g_str_has_prefix(text, "//"));
    }
    return !has_code;
}

static Status load_blob(git_blob **blob, Repository *repository, const SourceFile *file) {
    if (!file) {
        return STATUS_OK;
    }
    git_oid id = get_blob_id(file);
    return repository_check_result(repository, git_blob_lookup(blob, repository->git, &id),
                                   file->path);
}

static Status map_file_hunks(bool *all_mapped, Repository *repository, const char *path,
                             IpVersion before, IpVersion after) {
    g_autoptr(git_blob) old_blob = NULL;
    g_autoptr(git_blob) new_blob = NULL;
    g_autoptr(git_patch) patch = NULL;
    TRY(load_blob(&old_blob, repository, find_file(before, path)));
    TRY(load_blob(&new_blob, repository, find_file(after, path)));
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.context_lines = 0;
    options.flags = GIT_DIFF_IGNORE_WHITESPACE | GIT_DIFF_FORCE_TEXT;
    TRY(repository_check_result(
        repository, git_patch_from_blobs(&patch, old_blob, path, new_blob, path, &options), path));
    for (size_t i = 0; *all_mapped && i < git_patch_num_hunks(patch); i++) {
        *all_mapped = is_hunk_mapped(patch, i, path, before.design, after.design);
    }
    return STATUS_OK;
}

static Status map_all_hunks(bool *all_mapped, Repository *repository, IpVersion before,
                            IpVersion after) {
    for (size_t i = 0; *all_mapped && i < before.sources->file_count; i++) {
        const SourceFile *file = &before.sources->files[i];
        if (is_modified(file, find_file(after, file->path))) {
            TRY(map_file_hunks(all_mapped, repository, file->path, before, after));
        }
    }
    for (size_t i = 0; *all_mapped && i < after.sources->file_count; i++) {
        const char *path = after.sources->files[i].path;
        if (!find_file(before, path)) {
            TRY(map_file_hunks(all_mapped, repository, path, before, after));
        }
    }
    return STATUS_OK;
}

Status hunks_filter_change(FilterReason *reason, char **error_text, Repository *repository,
                           HunkRule rule, IpVersion before, IpVersion after) {
    const char *old_path = find_partial_file(before, after);
    const char *path = old_path ? old_path : find_partial_file(after, before);
    if (path) {
        g_free(*error_text);
        *error_text = g_strdup_printf("%s was read only in part %s the commit", path,
                                      old_path ? "before" : "after");
        *reason = FILTER_UNPARSED;
        return STATUS_OK;
    }
    bool all_mapped = true;
    TRY(rule == HUNKS_IN_BLOCKS ? map_all_hunks(&all_mapped, repository, before, after)
                                : STATUS_OK);
    *reason = all_mapped ? *reason : FILTER_UNMAPPED_HUNK;
    return STATUS_OK;
}
