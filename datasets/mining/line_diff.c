#include "datasets/mining/line_diff.h"

#include "datasets/mining/git.h"
#include "rtl/design/text_scanner.h"

#include <xxhash.h>

// A file, line for line, in the two forms that the diff needs.
typedef struct {
    GString *code;       // every token, followed by a space
    GArray *code_starts; // of size_t, [line count + 1]: the offset of each line in `code`
    // The diff's input. A line of code is its indentation, for Git's indent heuristic, and its
    // tokens. Any other line keeps its text, so that different comments do not anchor the
    // alignment.
    GString *lines;
} CodeLines;

static void code_lines_clear(CodeLines *file) {
    g_string_free(file->code, TRUE);
    g_array_unref(file->code_starts);
    g_string_free(file->lines, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CodeLines, code_lines_clear)

static CodeLines split_code_lines(const char *text) {
    CodeLines file = {g_string_new(NULL), g_array_new(FALSE, TRUE, sizeof(size_t)),
                      g_string_new(NULL)};
    g_array_set_size(file.code_starts, 1);
    const char *end = text + strlen(text);
    TextToken token = text_read_token(text, end);
    for (const char *line = text; line < end;) {
        const char *line_end = strchrnul(line, '\n');
        size_t code_start = file.code->len;
        for (; token.start < line_end; token = text_read_token(token.end, end)) {
            g_string_append_len(file.code, token.start, token.end - token.start);
            g_string_append_c(file.code, ' ');
        }
        char *code = g_strdelimit(file.code->str + code_start, "\n", ' '); // in a continued string
        size_t indent_length = strspn(line, " \t");
        g_string_append_len(file.lines, line, (gssize)indent_length);
        if (*code) {
            g_string_append(file.lines, code);
        } else if (line + indent_length < line_end) {
            g_string_append_len(g_string_append(file.lines, "//"), line, line_end - line);
        }
        g_string_append_c(file.lines, '\n');
        g_array_append_val(file.code_starts, file.code->len);
        line = line_end + (line_end < end);
    }
    return file;
}

// Zero-based lines [first, end) of a file.
typedef struct {
    const CodeLines *file;
    int first, end;
} LineRange;

static TextToken get_code(const CodeLines *file, int first, int end) {
    const size_t *starts = (const size_t *)file->code_starts->data;
    return (TextToken){file->code->str + starts[first], file->code->str + starts[end]};
}

static bool has_code(const CodeLines *file, int line) {
    TextToken code = get_code(file, line, line + 1);
    return code.start < code.end;
}

// Git numbers an empty range by the line before it.
static LineRange make_range(const CodeLines *file, int start, int count) {
    return (LineRange){file, start - (count > 0), start - (count > 0) + count};
}

// Removes the lines without code from both ends. A range without code ends up empty at its start.
static void trim_range(LineRange *range) {
    while (range->first < range->end && !has_code(range->file, range->end - 1)) {
        range->end--;
    }
    while (range->first < range->end && !has_code(range->file, range->first)) {
        range->first++;
    }
}

static uint64_t hash_code(LineRange range, uint64_t seed) {
    TextToken code = get_code(range.file, range.first, range.end);
    return XXH3_64bits_withSeed(code.start, code.end - code.start, seed);
}

static void add_hunk(GArray *hunks, uint64_t *change_hash, uint32_t file, LineRange removed,
                     LineRange added) {
    uint64_t removed_hash = hash_code(removed, 0);
    if (removed_hash == hash_code(added, 0)) {
        return;
    }
    *change_hash += hash_code(added, removed_hash);
    trim_range(&removed);
    Hunk hunk = removed.first < removed.end
                    ? (Hunk){file, removed.first + 1, removed.end, .action = HUNK_EDIT}
                    : (Hunk){file, removed.first, removed.first + 1, .action = HUNK_INSERT};
    for (int line = added.first; line < added.end; line++) {
        hunk.added_line_count += has_code(added.file, line);
    }
    g_array_append_val(hunks, hunk);
}

Status line_diff_find_hunks(GArray *hunks, uint64_t *change_hash, uint32_t file, const char *before,
                            const char *after) {
    g_auto(CodeLines) old_file = split_code_lines(before);
    g_auto(CodeLines) new_file = split_code_lines(after);
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.context_lines = 0;
    options.flags = GIT_DIFF_IGNORE_WHITESPACE | GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
    g_autoptr(git_patch) patch = NULL;
    if (git_patch_from_buffers(&patch, old_file.lines->str, old_file.lines->len, NULL,
                               new_file.lines->str, new_file.lines->len, NULL, &options) != 0) {
        return error_failed("cannot diff two versions of a file: %s", git_error_last()->message);
    }
    for (size_t i = 0; i < git_patch_num_hunks(patch); i++) {
        const git_diff_hunk *hunk = NULL;
        git_patch_get_hunk(&hunk, NULL, patch, i);
        add_hunk(hunks, change_hash, file, make_range(&old_file, hunk->old_start, hunk->old_lines),
                 make_range(&new_file, hunk->new_start, hunk->new_lines));
    }
    return STATUS_OK;
}

GHashTable *line_diff_collect_lines(const char *text) {
    g_auto(CodeLines) file = split_code_lines(text);
    GHashTable *lines = g_hash_table_new(NULL, NULL);
    for (int line = 0; line + 1 < (int)file.code_starts->len; line++) {
        if (has_code(&file, line)) {
            g_hash_table_add(lines,
                             GSIZE_TO_POINTER(hash_code((LineRange){&file, line, line + 1}, 0)));
        }
    }
    return lines;
}
