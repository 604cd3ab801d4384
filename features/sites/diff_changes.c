#include "features/sites/diff_changes.h"

#include "base/bom.h"

#include <string.h>

enum { MAX_HUNK_SHIFT = 2000, MAX_COMPARED_LINES = 1 << 26 };

typedef struct {
    const Diff *diff;
    const DiffHunk *hunks;
    uint32_t hunk_count;
    GPtrArray *lines; // the start of each line of the indexed file, and its end
    int64_t *compared_count;
} FilePatch;

// Zero-based lines [first, end) on each side.
typedef ItemChange LineChange;

// Returns the number of trailing components that the paths share.
static int count_common_components(const char *a, const char *b) {
    const char *first = a + strlen(a);
    const char *second = b + strlen(b);
    int count = 0;
    while (first > a && second > b && first[-1] == second[-1]) {
        first--;
        second--;
        count += *first == '/';
    }
    bool is_whole = (first == a || first[-1] == '/') && (second == b || second[-1] == '/');
    return count + (is_whole && *first && *first != '/');
}

// Ignores a byte order mark and trailing whitespace, line endings included.
static bool equals_line(const FilePatch *patch, uint32_t index, const char *text) {
    const char *line = patch->lines->pdata[index];
    const char *end = patch->lines->pdata[index + 1];
    line += bom_get_length(line);
    text += bom_get_length(text);
    for (; line < end && *line == *text; line++) {
        text++;
    }
    while (line < end && g_ascii_isspace(*line)) {
        line++;
    }
    return line == end && !text[strspn(text, " \t\r")];
}

static const char *get_hunk_line(const FilePatch *patch, const DiffHunk *hunk, uint32_t index) {
    return patch->diff->lines->pdata[hunk->first_line + index];
}

// Returns the number of lines of `side`, if the file has them after its first `start`; else -1.
static int64_t match_hunk(const FilePatch *patch, const DiffHunk *hunk, DiffSide side,
                          int64_t start) {
    int64_t line = start;
    for (uint32_t i = 0; i < hunk->line_count && line < patch->lines->len; i++) {
        const char *text = get_hunk_line(patch, hunk, i);
        if (++*patch->compared_count > MAX_COMPARED_LINES ||
            (diff_line_has_side(text, side) &&
             (line + 1 == patch->lines->len ||
              !equals_line(patch, line, text + (*text != '\0'))))) {
            return -1;
        }
        line += diff_line_has_side(text, side);
    }
    return line < patch->lines->len ? line - start : -1;
}

// Sets each hunk's start in the file, if that is the version `side`. Returns how well it fits, or
// -1. As in `patch`, a hunk with context lines may have moved.
static int64_t align_hunks(uint32_t *starts, const FilePatch *patch, DiffSide side) {
    int64_t score = 0;
    int64_t previous_end = 0;
    for (uint32_t i = 0; i < patch->hunk_count; i++) {
        const DiffHunk *hunk = &patch->hunks[i];
        bool has_context = hunk->line_count > 0 && *get_hunk_line(patch, hunk, 0) != '-' &&
                           *get_hunk_line(patch, hunk, 0) != '+';
        int64_t count = -1;
        for (int attempt = 0; count < 0 && attempt <= (has_context ? 2 * MAX_HUNK_SHIFT : 0);
             attempt++) {
            int64_t start =
                (int64_t)hunk->starts[side] + (attempt % 2 ? -(attempt + 1) / 2 : attempt / 2);
            count = start < previous_end ? -1 : match_hunk(patch, hunk, side, start);
            starts[i] = start;
        }
        if (count < 0) {
            return -1;
        }
        score += starts[i] == hunk->starts[side] ? 2 * count : count;
        previous_end = starts[i] + count;
    }
    return score;
}

// Returns the text of the version other than `side`, and appends to `changes`, of LineChange.
static GString *build_other_version(GArray *changes, const FilePatch *patch, DiffSide side,
                                    const uint32_t *starts) {
    GString *text = g_string_new(NULL);
    const char **lines = (const char **)patch->lines->pdata;
    uint32_t positions[DIFF_SIDE_COUNT] = {0};
    for (uint32_t i = 0; i < patch->hunk_count; i++) {
        g_string_append_len(text, lines[positions[side]],
                            lines[starts[i]] - lines[positions[side]]);
        g_string_append(text, text->len && text->str[text->len - 1] != '\n' ? "\n" : "");
        positions[!side] += starts[i] - positions[side];
        positions[side] = starts[i];
        LineChange *change = NULL;
        for (uint32_t j = 0; j < patch->hunks[i].line_count; j++) {
            const char *line = get_hunk_line(patch, &patch->hunks[i], j);
            bool is_changed = *line == '-' || *line == '+';
            if (is_changed && !change) {
                g_array_append_vals(changes, &(LineChange){.first = {positions[0], positions[1]}},
                                    1);
                change = &g_array_index(changes, LineChange, changes->len - 1);
            }
            change = is_changed || *line == '\\' ? change : NULL;
            positions[side] += diff_line_has_side(line, side);
            if (diff_line_has_side(line, !side)) {
                g_string_append_c(g_string_append(text, line + (*line != '\0')), '\n');
                positions[!side]++;
            }
            if (change) {
                memcpy(change->end, positions, sizeof positions);
            }
        }
    }
    return g_string_append(text, lines[positions[side]]);
}

static ChangedFile make_changed_file(const FilePatch *patch, const SiteIndex *index, uint32_t file,
                                     DiffSide side, const uint32_t *starts) {
    g_autoptr(GArray) line_changes = g_array_new(FALSE, FALSE, sizeof(LineChange));
    g_autoptr(GString) text = build_other_version(line_changes, patch, side, starts);
    ChangedFile changed = {file, side, .bytes = site_file_build(text->str, text->len),
                           .changes = g_array_new(FALSE, FALSE, sizeof(ItemChange))};
    changed.versions[side] = index->files[file].content;
    changed.versions[!side] = site_file_make_view(changed.bytes);
    for (guint i = 0; i < line_changes->len; i++) {
        const LineChange *lines = &g_array_index(line_changes, LineChange, i);
        ItemChange change;
        for (DiffSide s = 0; s < DIFF_SIDE_COUNT; s++) {
            const SiteFile *version = &changed.versions[s];
            change.first[s] = change.end[s] =
                site_file_count_items_before(version, lines->first[s] + 1);
            while (lines->first[s] < lines->end[s] && change.end[s] < version->sizes.item_count &&
                   version->items[change.end[s]].first_line <= lines->end[s]) {
                change.end[s]++;
            }
        }
        if (change.first[DIFF_OLD] < change.end[DIFF_OLD] ||
            change.first[DIFF_NEW] < change.end[DIFF_NEW]) {
            g_array_append_val(changed.changes, change);
        }
    }
    return changed;
}

// Returns false if the hunks fit neither version of `file`.
static bool add_file(GArray *files, FilePatch patch, const SiteIndex *index, uint32_t file) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    patch.lines = lines;
    const char *line = index->files[file].content.text;
    for (; *line; line += *line == '\n') {
        g_ptr_array_add(lines, (char *)line);
        line = strchrnul(line, '\n');
    }
    g_ptr_array_add(lines, (char *)line);
    g_autofree uint32_t *starts = g_new(uint32_t, (size_t)DIFF_SIDE_COUNT *patch.hunk_count);
    int64_t old_score = align_hunks(starts, &patch, DIFF_OLD);
    int64_t new_score = align_hunks(starts + patch.hunk_count, &patch, DIFF_NEW);
    // A file that only one side has is empty on the other, which fits any file.
    old_score = g_str_equal(patch.hunks->paths[DIFF_OLD], "/dev/null") ? -1 : old_score;
    new_score = g_str_equal(patch.hunks->paths[DIFF_NEW], "/dev/null") ? -1 : new_score;
    if (old_score < 0 && new_score < 0) {
        return false;
    }
    bool is_applied = new_score > old_score;
    ChangedFile changed = make_changed_file(&patch, index, file, is_applied ? DIFF_NEW : DIFF_OLD,
                                            is_applied ? starts + patch.hunk_count : starts);
    g_array_append_val(files, changed);
    return true;
}

static int score_path(const DiffHunk *hunk, const char *path) {
    int old_count = count_common_components(hunk->paths[DIFF_OLD], path);
    int new_count = count_common_components(hunk->paths[DIFF_NEW], path);
    return MAX(old_count, new_count);
}

static void clear_changed_file(void *memory) {
    g_bytes_unref(((ChangedFile *)memory)->bytes);
    g_array_unref(((ChangedFile *)memory)->changes);
}

// Of the files whose paths match best, takes the first that the hunks fit.
static Status add_patch(GArray *files, GPtrArray *skipped_paths, FilePatch patch,
                        const SiteIndex *index) {
    int best_score = 0;
    for (uint32_t i = 0; i < index->file_count; i++) {
        best_score = MAX(best_score, score_path(patch.hunks, index->files[i].path));
    }
    const char *const *paths = patch.hunks->paths;
    bool has_both_versions =
        !g_str_equal(paths[DIFF_OLD], "/dev/null") && !g_str_equal(paths[DIFF_NEW], "/dev/null");
    for (uint32_t i = 0; best_score > 0 && i < index->file_count; i++) {
        if (score_path(patch.hunks, index->files[i].path) == best_score &&
            add_file(files, patch, index, i)) {
            return STATUS_OK;
        }
    }
    if (best_score > 0 && has_both_versions) {
        return error_input("line %u of the diff: the hunks of %s fit that file neither before nor "
                           "after the change",
                           patch.hunks->first_line, paths[DIFF_NEW]);
    }
    g_ptr_array_add(skipped_paths, (char *)paths[!g_str_equal(paths[DIFF_NEW], "/dev/null")]);
    return STATUS_OK;
}

Status diff_find_changes(GArray **out, GPtrArray *skipped_paths, const Diff *diff,
                         const SiteIndex *index) {
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(ChangedFile));
    g_array_set_clear_func(files, clear_changed_file);
    const DiffHunk *hunks = (const DiffHunk *)diff->hunks->data;
    int64_t compared_count = 0;
    for (guint first = 0, end = 0; first < diff->hunks->len; first = end) {
        while (end < diff->hunks->len &&
               hunks[end].paths[DIFF_OLD] == hunks[first].paths[DIFF_OLD]) {
            end++;
        }
        TRY(add_patch(files, skipped_paths,
                      (FilePatch){diff, hunks + first, end - first, NULL, &compared_count}, index));
    }
    *out = g_steal_pointer(&files);
    return STATUS_OK;
}
