#include "datasets/tabular/csv_directory.h"

#include "base/file.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

// Symbolic links to directories are not followed, since they may form a cycle.
static Status list_directory(GPtrArray *files, const char *directory) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) entries = g_dir_open(directory, 0, &error);
    if (!entries) {
        return error_input("%s", error->message);
    }
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_autofree char *run_json_path = g_build_filename(path, "run.json", NULL);
        if (*name == '.' ||
            file_exists(run_json_path)) { // a run directory holds predictions, not input
            continue;
        }
        if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
            TRY(g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? STATUS_OK
                                                          : list_directory(files, path));
        } else if (g_regex_match_simple("\\.[ct]sv$", name, G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
            g_ptr_array_add(files, g_steal_pointer(&path));
        }
    }
    return STATUS_OK;
}

Status csv_directory_list_files(GPtrArray *files, const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(files, g_strdup(path));
        return STATUS_OK;
    }
    TRY(list_directory(files, path));
    g_ptr_array_sort_values(files, (GCompareFunc)strcmp);
    return files->len > 0 ? STATUS_OK
                          : error_input("%s: the directory contains no .csv or .tsv file", path);
}

const char *csv_directory_get_relative_path(const char *path, const char *file) {
    if (g_str_equal(path, file)) {
        return strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    }
    return file + strlen(path) + strspn(file + strlen(path), "/");
}

Status csv_directory_compute_hash(char **hash, const char *path) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    TRY(csv_directory_list_files(files, path));
    uint64_t digest = 0;
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        g_autoptr(GMappedFile) bytes = NULL;
        if (file_exists(file) && !g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
            return error_input("%s: not a regular file; save the rows to one first", file);
        }
        TRY(file_map(&bytes, file));
        digest = XXH3_64bits_withSeed(g_mapped_file_get_contents(bytes),
                                      g_mapped_file_get_length(bytes), digest);
        const char *name =
            g_str_equal(path, file) ? "" : csv_directory_get_relative_path(path, file);
        digest = XXH3_64bits_withSeed(name, strlen(name), digest);
    }
    *hash = g_strdup_printf("%016" PRIx64, digest);
    return STATUS_OK;
}
