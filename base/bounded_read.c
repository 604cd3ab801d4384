#include "base/bounded_read.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <unistd.h>

Status bounded_read_file(char **bytes, size_t *size, const char *path, ReadLimit limit) {
    g_autofd int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat file_stat;
    if (descriptor < 0 || fstat(descriptor, &file_stat) != 0) {
        return error_input("cannot read %s: %s", path, g_strerror(errno));
    }
    size_t max_bytes = (size_t)limit.max_mib << 20;
    g_autofree char *buffer = NULL;
    *size = 0;
    // Each iteration allocates `capacity` + 1 bytes: the extra byte detects EOF, then holds the
    // NUL.
    for (size_t capacity = file_stat.st_size; capacity <= max_bytes;
         capacity = MIN(2 * *size, MAX(max_bytes, *size))) {
        buffer = g_realloc(buffer, capacity + 1);
        while (*size <= capacity) {
            ssize_t bytes_read = read(descriptor, buffer + *size, capacity + 1 - *size);
            if (bytes_read < 0 && errno != EINTR) {
                return error_input("cannot read %s: %s", path, g_strerror(errno));
            }
            if (bytes_read == 0) {
                buffer[*size] = '\0';
                *bytes = g_steal_pointer(&buffer);
                return STATUS_OK;
            }
            *size += MAX(bytes_read, 0);
        }
    }
    return error_input("%s exceeds the size limit of %d MiB for %s", path, limit.max_mib,
                       limit.description);
}
