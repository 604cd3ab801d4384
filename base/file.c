#include "base/file.h"

#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

Status file_read(char **bytes, size_t *size, const char *path) {
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, bytes, size, &error)) {
        return error_input("%s", error->message);
    }
    return STATUS_OK;
}

Status file_map(GMappedFile **out, const char *path) {
    g_autoptr(GError) error = NULL;
    *out = g_mapped_file_new(path, FALSE, &error);
    return *out ? STATUS_OK : error_input("%s", error->message);
}

Status file_write(const char *path, const void *bytes, size_t size) {
    g_autoptr(FileWriter) writer = NULL;
    TRY(file_writer_open(&writer, path));
    fwrite(bytes, 1, size, writer->stream);
    return file_writer_commit(writer);
}

Status file_make_directory(const char *path) {
    if (g_mkdir_with_parents(path, 0777) != 0) {
        return error_failed("%s: cannot create the directory: %s", path, g_strerror(errno));
    }
    return STATUS_OK;
}

bool file_exists(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

Status file_lock_directory(int *lock_fd, const char *path) {
    if (file_exists(path) && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        return error_input("%s: not a directory", path);
    }
    TRY(file_make_directory(path));
    g_autofd int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || access(path, W_OK) != 0) {
        return file_report_write_error(path);
    }
    // Any other failure means a file system without locks, which is not an error.
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return error_failed("%s: locked by another command that is writing to it", path);
    }
    *lock_fd = g_steal_fd(&descriptor);
    return STATUS_OK;
}

Status file_commit(const char *temporary_path, const char *path) {
    int descriptor = open(temporary_path, O_RDONLY | O_CLOEXEC);
    bool is_committed =
        descriptor >= 0 && fsync(descriptor) == 0 && rename(temporary_path, path) == 0;
    int saved_errno = errno;
    if (descriptor >= 0) {
        close(descriptor);
    }
    return is_committed ? STATUS_OK
                        : error_failed("%s: cannot write: %s", path, g_strerror(saved_errno));
}

Status file_writer_open(FileWriter **out, const char *path) {
    g_autofree char *temporary_path = g_strconcat(path, ".rtlens-partial-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, 0666);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    if (!stream) {
        return file_report_write_error(path);
    }
    *out = g_new(FileWriter, 1);
    **out = (FileWriter){stream, g_steal_pointer(&temporary_path), g_strdup(path)};
    interrupt_register_cleanup((*out)->temporary_path);
    return STATUS_OK;
}

Status file_writer_commit(FileWriter *writer) {
    if (fflush(writer->stream) != 0 || ferror(writer->stream)) {
        return file_report_write_error(writer->path);
    }
    TRY(file_commit(writer->temporary_path, writer->path));
    interrupt_unregister_cleanup(writer->temporary_path);
    g_clear_pointer(&writer->temporary_path, g_free);
    return STATUS_OK;
}

void file_writer_free(FileWriter *writer) {
    fclose(writer->stream);
    if (writer->temporary_path) {
        unlink(writer->temporary_path);
        interrupt_unregister_cleanup(writer->temporary_path);
    }
    g_free(writer->temporary_path);
    g_free(writer->path);
    g_free(writer);
}

Status file_open_temporary(int *descriptor) {
    g_autoptr(GError) error = NULL;
    g_autofree char *path = NULL;
    *descriptor = g_file_open_tmp("rtlens-XXXXXX", &path, &error);
    if (*descriptor < 0) {
        return error_failed("%s", error->message);
    }
    unlink(path);
    return STATUS_OK;
}

void file_remove_uncommitted(const char *directory) {
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_pattern_match_simple("*.rtlens-partial-??????", name)) {
            g_autofree char *path = g_build_filename(directory, name, NULL);
            unlink(path);
        }
    }
}
