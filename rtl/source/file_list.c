// Interprets the words of a file list as options and paths, recursing into nested lists.
#include "rtl/source/file_list.h"

#include "base/bounded_read.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text_encoding.h"
#include "rtl/source/file_list_lexer.h"
#include "rtl/source/skipped_sources.h"
#include "rtl/source/source_format.h"
#include "rtl/source/sources.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LIST_MIB = 16, MAX_LIST_DEPTH = 64, MAX_SKIPPED_REPORTED = 8 };

typedef enum {
    OPTION_FILE,
    OPTION_LIBRARY_DIRECTORY,
    OPTION_LIBRARY_EXTENSION,
    OPTION_INCLUDE_DIRECTORY,
    OPTION_DEFINE,
    OPTION_LIST,
    OPTION_RELATIVE_LIST,
} OptionKind;

typedef enum { VALUE_NEXT_WORD, VALUE_ATTACHED, VALUE_PLUS_SEPARATED } ValueSyntax;

typedef struct {
    const char *name;
    ValueSyntax value_syntax;
    OptionKind kind;
} ListOption;

static const ListOption list_options[] = {
    {"-f", VALUE_NEXT_WORD, OPTION_LIST},
    {"-file", VALUE_NEXT_WORD, OPTION_LIST},
    {"-F", VALUE_NEXT_WORD, OPTION_RELATIVE_LIST},
    {"-v", VALUE_NEXT_WORD, OPTION_FILE},
    {"-y", VALUE_NEXT_WORD, OPTION_LIBRARY_DIRECTORY},
    {"--libfile", VALUE_NEXT_WORD, OPTION_FILE},
    {"--libdir", VALUE_NEXT_WORD, OPTION_LIBRARY_DIRECTORY},
    {"+libext+", VALUE_PLUS_SEPARATED, OPTION_LIBRARY_EXTENSION},
    {"-libext", VALUE_NEXT_WORD, OPTION_LIBRARY_EXTENSION},
    {"--libext", VALUE_NEXT_WORD, OPTION_LIBRARY_EXTENSION},
    {"-Y", VALUE_NEXT_WORD, OPTION_LIBRARY_EXTENSION},
    {"--include-directory", VALUE_NEXT_WORD, OPTION_INCLUDE_DIRECTORY},
    {"--define-macro", VALUE_NEXT_WORD, OPTION_DEFINE},
    {"--define", VALUE_NEXT_WORD, OPTION_DEFINE},
    {"+incdir+", VALUE_PLUS_SEPARATED, OPTION_INCLUDE_DIRECTORY},
    {"-incdir", VALUE_NEXT_WORD, OPTION_INCLUDE_DIRECTORY},
    {"-I", VALUE_NEXT_WORD, OPTION_INCLUDE_DIRECTORY},
    {"-I", VALUE_ATTACHED, OPTION_INCLUDE_DIRECTORY},
    {"+define+", VALUE_PLUS_SEPARATED, OPTION_DEFINE},
    {"-define", VALUE_NEXT_WORD, OPTION_DEFINE},
    {"-D", VALUE_NEXT_WORD, OPTION_DEFINE},
    {"-D", VALUE_ATTACHED, OPTION_DEFINE},
};

// Other options whose value is the next word, even if it resembles an option or a source file.
static const char *const options_with_value[] = {
    "-cflags", "-ldflags", "-ccflags", "-makeflags", "-xcflags",     "-o",    "-l",
    "-log",    "-logfile", "-top",     "--top",      "--top-module", "-work", NULL};

typedef struct {
    FileLists *out;
    GPtrArray *library_directories, *library_extensions;
    GHashTable
        *visited_lists; // set of (inode, base directory) keys, so that each list is read once
    GString *skipped;   // the first MAX_SKIPPED_REPORTED unsupported words
    size_t skipped_count;
} ListReader;

typedef struct ListFile ListFile;
struct ListFile {
    ListReader *reader;
    const ListFile *parent; // the list that references this one, or NULL
    const char *path;
    const char *base_directory; // directory that relative paths are resolved against
    struct stat file_stat;
};

static Status read_list(ListReader *reader, const ListFile *parent, const ListWord *word,
                        const char *path, bool is_list_relative);

bool define_is_valid(const char *define) {
    return g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_$]*(=.*)?$", define, G_REGEX_RAW, 0);
}

// Prefixes the last error message with the file and line of `word`.
static Status prefix_error_location(const ListFile *list, const ListWord *word) {
    return list ? error_input("%s:%u: %s", list->path, word->line, error_get_message())
                : STATUS_BAD_INPUT;
}

static void skip_word(const ListFile *list, const ListWord *word) {
    ListReader *reader = list->reader;
    if (++reader->skipped_count <= MAX_SKIPPED_REPORTED) {
        g_string_append_printf(reader->skipped, "%s%s (%s:%u)", reader->skipped->len ? ", " : "",
                               word->text, list->path, word->line);
    }
}

// Normalizes sim/../rtl/a.sv to rtl/a.sv, unless a symlink makes them resolve differently.
static char *normalize_path(const char *path) {
    g_autofree char *working_directory = realpath(".", NULL);
    g_autofree char *prefix = g_strconcat(working_directory ? working_directory : "", "/", NULL);
    g_autofree char *canonical = g_canonicalize_filename(path, prefix);
    g_autofree char *real_original = realpath(path, NULL);
    g_autofree char *real_canonical = realpath(canonical, NULL);
    bool is_relative = !g_path_is_absolute(path);
    if (g_strcmp0(real_original, real_canonical) != 0 ||
        (is_relative && !g_str_has_prefix(canonical, prefix))) {
        return g_strdup(path);
    }
    return g_strdup(canonical + (is_relative ? strlen(prefix) : 0));
}

static Status add_file(FileLists *lists, const char *path) {
    GPtrArray *paths = lists->paths;
    struct stat file_stat;
    if (stat(path, &file_stat) == 0) {
        g_ptr_array_add(paths, normalize_path(path));
        return STATUS_OK;
    }
    int stat_errno = errno;
    glob_t matches = {0};
    bool matched = glob(path, GLOB_NOESCAPE, NULL, &matches) == 0;
    for (size_t i = 0; matched && i < matches.gl_pathc; i++) {
        if (!source_is_other_language(matches.gl_pathv[i])) {
            g_ptr_array_add(paths, normalize_path(matches.gl_pathv[i]));
        } else {
            source_report_skipped(&lists->unread, matches.gl_pathv[i]);
        }
    }
    globfree(&matches);
    return matched ? STATUS_OK : error_input("cannot read %s: %s", path, g_strerror(stat_errno));
}

// A missing directory is only a warning: simulators accept it, and real lists contain many.
static void add_directory(GPtrArray *directories, const ListFile *list, const ListWord *word,
                          const char *path) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(directories, normalize_path(path));
    } else {
        log_warning("%s:%u: the directory %s does not exist; skipping it", list->path, word->line,
                    path);
    }
}

static Status add_source(const ListFile *list, const ListWord *word, const char *value,
                         const char *path) {
    if (source_is_other_language(path)) {
        g_autofree char *normalized_path = normalize_path(path);
        source_report_skipped(&list->reader->out->unread, normalized_path);
        if (!source_is_skipped(path)) {
            skip_word(list, word);
        }
        return STATUS_OK;
    }
    if (add_file(list->reader->out, path) == STATUS_OK) {
        return STATUS_OK;
    }
    g_autofree char *list_directory = g_path_get_dirname(list->path);
    g_autofree char *list_relative_path = g_build_filename(list_directory, value, NULL);
    if (file_exists(list_relative_path)) {
        error_set("%s; to resolve paths relative to the list, pass it with -F",
                  error_get_message());
    }
    return prefix_error_location(list, word);
}

static Status apply_option(const ListFile *list, const ListWord *word, OptionKind kind,
                           const char *value) {
    FileLists *out = list->reader->out;
    if (kind == OPTION_DEFINE) {
        g_ptr_array_add(out->defines, g_strdup(value));
        return define_is_valid(value)
                   ? STATUS_OK
                   : error_input(
                         "%s:%u: invalid macro definition '%s'; expected NAME or NAME=VALUE",
                         list->path, word->line, value);
    }
    if (kind == OPTION_LIBRARY_EXTENSION) {
        g_ptr_array_extend_and_steal(
            list->reader->library_extensions,
            g_ptr_array_new_take_null_terminated((void **)g_strsplit(value, ",", -1), g_free));
        return STATUS_OK;
    }
    if (word->unset_variable) {
        return error_input("%s:%u: the environment variable %s is not set", list->path, word->line,
                           word->unset_variable);
    }
    bool is_resolved = g_path_is_absolute(value) || g_str_equal(list->base_directory, ".");
    g_autofree char *path =
        is_resolved ? g_strdup(value) : g_build_filename(list->base_directory, value, NULL);
    switch (kind) {
    case OPTION_FILE:
        return add_source(list, word, value, path);
    case OPTION_LIBRARY_DIRECTORY:
    case OPTION_INCLUDE_DIRECTORY:
        add_directory(kind == OPTION_INCLUDE_DIRECTORY ? out->include_directories
                                                       : list->reader->library_directories,
                      list, word, path);
        return STATUS_OK;
    default:
        return read_list(list->reader, list, word, path, kind == OPTION_RELATIVE_LIST);
    }
}

// Long option names are case-insensitive, as in some simulators; -f and -F remain distinct.
static bool matches_option(const char *text, const ListOption *option) {
    size_t length = strlen(option->name);
    int order = length > 2 ? g_ascii_strncasecmp(text, option->name, length)
                           : strncmp(text, option->name, length);
    return order == 0 && (option->value_syntax != VALUE_NEXT_WORD || !text[length] ||
                          (text[1] == '-' && text[length] == '='));
}

static const ListOption *find_option(const char *text) {
    for (size_t i = 0; i < G_N_ELEMENTS(list_options); i++) {
        if (matches_option(text, &list_options[i])) {
            return &list_options[i];
        }
    }
    return NULL;
}

static bool is_option(const ListWord *word) {
    return word->text[0] == '-' || word->text[0] == '+';
}

static Status apply_option_values(const ListFile *list, const ListWord *word, OptionKind kind) {
    for (char **part = word->parts + 2; *part; part++) {
        if (**part) {
            TRY(apply_option(list, word, kind, *part));
        }
    }
    return STATUS_OK;
}

// Whether `next` is the value of an unsupported option, as in `-top tb` or `-CFLAGS -DX`, and not a
// source, as in `-sverilog x.vp`.
static bool is_option_value(const ListFile *list, const ListWord *option, const ListWord *next) {
    g_autofree char *name = g_ascii_strdown(option->text, -1);
    if (g_strv_contains(options_with_value, name)) {
        return true;
    }
    if (*name != '-' || strchr(name, '=') || is_option(next) || next->line != option->line ||
        source_is_rtl(next->text) || source_is_other_language(next->text)) {
        return false;
    }
    g_autofree char *path = source_join_path(list->base_directory, next->text);
    return !source_file_has_rtl_content(path);
}

// Parses the word at *cursor and advances `cursor` past it and its arguments.
static Status parse_next_word(const ListWord **cursor, const ListWord *end, const ListFile *list) {
    const ListWord *word = (*cursor)++;
    if (!is_option(word)) {
        return *word->text ? apply_option(list, word, OPTION_FILE, word->text) : STATUS_OK;
    }
    const ListOption *option = find_option(word->text);
    const ListWord *next = *cursor < end && !is_option(*cursor) ? *cursor : NULL;
    if (!option) {
        skip_word(list, word);
        *cursor += *cursor < end && is_option_value(list, word, *cursor);
        return STATUS_OK;
    }
    if (option->value_syntax == VALUE_PLUS_SEPARATED) {
        return apply_option_values(list, word, option->kind);
    }
    if (option->value_syntax == VALUE_ATTACHED) {
        return apply_option(list, word, option->kind, word->text + strlen(option->name));
    }
    if (word->text[strlen(option->name)] == '=') {
        return apply_option(list, word, option->kind, word->text + strlen(option->name) + 1);
    }
    if (!next) {
        return error_input("%s:%u: %s needs a value", list->path, word->line, word->text);
    }
    ++*cursor;
    return apply_option(list, next, option->kind, next->text);
}

static Status load_list_text(char **text, ListFile *list) {
    if (stat(list->path, &list->file_stat) != 0) {
        return error_input("cannot read %s: %s", list->path, g_strerror(errno));
    }
    int depth = 0;
    for (const ListFile *parent = list->parent; parent; parent = parent->parent) {
        if (parent->file_stat.st_dev == list->file_stat.st_dev &&
            parent->file_stat.st_ino == list->file_stat.st_ino) {
            return error_input("the lists form a cycle: %s is already being read", list->path);
        }
        if (++depth == MAX_LIST_DEPTH) {
            return error_input("file lists nest more than %d levels deep", MAX_LIST_DEPTH);
        }
    }
    size_t size = 0;
    TRY(bounded_read_file(text, &size, list->path, (ReadLimit){MAX_LIST_MIB, "a list"}));
    TRY(text_reject_utf16(list->path, *text, size));
    return strlen(*text) == size ? STATUS_OK : error_input("%s contains NUL bytes", list->path);
}

static Status read_list(ListReader *reader, const ListFile *parent, const ListWord *word,
                        const char *path, bool is_list_relative) {
    g_autofree char *base_directory = is_list_relative ? g_path_get_dirname(path) : g_strdup(".");
    ListFile list = {reader, parent, path, .base_directory = base_directory};
    g_autofree char *text = NULL;
    if (load_list_text(&text, &list) != STATUS_OK) {
        return prefix_error_location(parent, word);
    }
    struct stat base_stat = {0};
    stat(base_directory, &base_stat);
    char *list_key = g_strdup_printf("%jx:%jx:%jx", (uintmax_t)list.file_stat.st_dev,
                                     (uintmax_t)list.file_stat.st_ino, (uintmax_t)base_stat.st_ino);
    if (!g_hash_table_add(reader->visited_lists, list_key)) {
        return STATUS_OK;
    }
    g_autoptr(GArray) words = NULL;
    TRY(file_list_split_words(&words, text, path));
    const ListWord *cursor = (const ListWord *)words->data;
    for (const ListWord *end = cursor ? cursor + words->len : NULL; cursor != end;) {
        TRY(parse_next_word(&cursor, end, &list));
    }
    return STATUS_OK;
}

// Libraries follow the other sources, as in a simulator. The traversal of a directory finds the
// standard extensions, so only the files with others are added by name.
static void add_library(const ListReader *reader, const char *directory) {
    g_ptr_array_add(reader->out->paths, g_strdup(directory));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        for (guint i = 0; !source_is_rtl(name) && i < reader->library_extensions->len; i++) {
            const char *extension = reader->library_extensions->pdata[i];
            g_autofree char *path = source_join_path(directory, name);
            if (*extension && g_str_has_suffix(name, extension) &&
                !source_is_other_language(name) && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
                g_ptr_array_add(paths, g_steal_pointer(&path));
                break;
            }
        }
    }
    g_ptr_array_sort_values(paths, (GCompareFunc)strcmp);
    g_ptr_array_extend_and_steal(reader->out->paths, g_steal_pointer(&paths));
}

Status file_lists_read(FileLists *out, char *const *cwd_relative_lists,
                       char *const *self_relative_lists) {
    *out =
        (FileLists){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
                    .defines = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) visited_lists =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) skipped = g_string_new(NULL);
    g_autoptr(GPtrArray) library_directories = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) library_extensions = g_ptr_array_new_with_free_func(g_free);
    ListReader reader = {out, library_directories, library_extensions, visited_lists, skipped, 0};
    for (; cwd_relative_lists && *cwd_relative_lists; cwd_relative_lists++) {
        TRY(read_list(&reader, NULL, NULL, *cwd_relative_lists, false));
    }
    for (; self_relative_lists && *self_relative_lists; self_relative_lists++) {
        TRY(read_list(&reader, NULL, NULL, *self_relative_lists, true));
    }
    for (guint i = 0; i < library_directories->len; i++) {
        add_library(&reader, library_directories->pdata[i]);
    }
    if (reader.skipped_count > MAX_SKIPPED_REPORTED) {
        g_string_append_printf(skipped, " and %zu more",
                               reader.skipped_count - MAX_SKIPPED_REPORTED);
    }
    if (reader.skipped_count > 0) {
        log_warning("skipped, as only a simulator needs them: %s", skipped->str);
    }
    return STATUS_OK;
}

void file_lists_clear(FileLists *lists) {
    unread_clear(&lists->unread);
    g_clear_pointer(&lists->paths, g_ptr_array_unref);
    g_clear_pointer(&lists->include_directories, g_ptr_array_unref);
    g_clear_pointer(&lists->defines, g_ptr_array_unref);
}
