#include "datasets/shards/writer.h"

#include "base/file.h"
#include "datasets/shards/manifest.h"
#include "datasets/shards/part_writer.h"
#include "datasets/shards/tables.h"

#include <glib/gstdio.h>

struct DatasetWriter {
    char *directory;
    int lock_fd;
    bool created_directory;
    PartWriter *parts[PART_COUNT];
};

static Status lock_directory(DatasetWriter *writer) {
    const char *directory = writer->directory;
    g_autofree char *path = g_build_filename(directory, MANIFEST_NAME, NULL);
    g_autoptr(json_t) manifest = NULL;
    if (file_exists(path) && manifest_read(&manifest, directory) != STATUS_OK) {
        return error_input("%s; it will not be replaced, so choose another directory",
                           error_get_message());
    }
    writer->created_directory = !file_exists(directory);
    TRY(file_lock_directory(&writer->lock_fd, directory));
    file_remove_uncommitted(directory);
    return STATUS_OK;
}

Status dataset_writer_open(DatasetWriter **out, const char *directory, BlockKindMask kinds,
                           size_t max_shard_bytes) {
    g_autoptr(DatasetWriter) writer = g_new(DatasetWriter, 1);
    *writer = (DatasetWriter){.directory = g_strdup(directory), .lock_fd = -1};
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        writer->parts[part] =
            part_writer_new(writer->directory, part, part == PART_SITES ? SITE_BLOCK_KINDS : kinds,
                            max_shard_bytes);
    }
    TRY(lock_directory(writer));
    *out = g_steal_pointer(&writer);
    return STATUS_OK;
}

void dataset_writer_free(DatasetWriter *writer) {
    if (writer->lock_fd >= 0) {
        manifest_remove_unlisted(writer->directory);
        if (writer->created_directory) {
            g_rmdir(writer->directory); // succeeds only if nothing was committed
        }
        g_close(writer->lock_fd, NULL);
    }
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        part_writer_free(writer->parts[part]);
    }
    g_free(writer->directory);
    g_free(writer);
}

Status dataset_writer_add_request(DatasetWriter *writer, const Request *request,
                                  const Design *snapshot) {
    return part_writer_add_request(writer->parts[PART_BLOCKS], request, snapshot, NULL, 0);
}

SnapshotFile dataset_writer_add_file_text(DatasetWriter *writer, const char *text) {
    return part_writer_add_file_text(writer->parts[PART_SITES], text);
}

Status dataset_writer_add_site_request(DatasetWriter *writer, const Request *request,
                                       const Design *snapshot, const SnapshotFile *files,
                                       uint32_t file_count) {
    return part_writer_add_request(writer->parts[PART_SITES], request, snapshot, files, file_count);
}

Request *dataset_writer_get_requests(uint32_t *count, DatasetWriter *writer, DatasetPart part) {
    return part_writer_get_requests(count, writer->parts[part]);
}

Status dataset_writer_commit(DatasetWriter *writer, json_t *origin) {
    g_autoptr(json_t) manifest =
        json_pack("{s:s, s:i}", "format", MANIFEST_FORMAT, "version", DATASET_VERSION);
    json_t *listing = NULL;
    TRY(part_writer_finish(&listing, writer->parts[PART_BLOCKS]));
    json_object_update_new(manifest, listing);
    uint32_t site_request_count = 0;
    part_writer_get_requests(&site_request_count, writer->parts[PART_SITES]);
    if (site_request_count > 0) {
        TRY(part_writer_finish(&listing, writer->parts[PART_SITES]));
        json_object_set_new(manifest, "sites", listing);
    }
    if (origin) {
        json_object_set(manifest, "origin", origin);
    }
    g_autofree char *path = g_build_filename(writer->directory, MANIFEST_NAME, NULL);
    return json_write_file(path, manifest);
}
