#include "datasets/mining/change_writer.h"

#include "datasets/mining/site_labels.h"

struct ChangeWriter {
    DatasetWriter *dataset;
    Repository *repository;
    GHashTable *stored_files; // blob id to SnapshotFile, without a path
};

ChangeWriter *change_writer_new(DatasetWriter *writer, Repository *repository) {
    return g_memdup2(&(ChangeWriter){writer, repository, oid_table_new(g_free)},
                     sizeof(ChangeWriter));
}

void change_writer_free(ChangeWriter *writer) {
    g_hash_table_unref(writer->stored_files);
    g_free(writer);
}

static Status store_file(SnapshotFile *file, ChangeWriter *writer, const SourceFile *source) {
    git_oid blob;
    git_oid_fromraw(&blob, source->key.bytes);
    const SnapshotFile *stored = g_hash_table_lookup(writer->stored_files, &blob);
    if (stored) {
        *file = *stored;
    } else {
        g_autoptr(GBytes) content = NULL;
        TRY(repository_read_file(&content, writer->repository, source));
        g_autofree char *text = site_labels_decode_text(content);
        *file = dataset_writer_add_file_text(writer->dataset, text);
        g_hash_table_insert(writer->stored_files, g_memdup2(&blob, sizeof blob),
                            g_memdup2(file, sizeof *file));
    }
    file->path = source->path;
    return STATUS_OK;
}

static Status add_site_request(ChangeWriter *writer, Request request, const IpChange *change) {
    g_autofree SnapshotFile *files = g_new(SnapshotFile, change->files->len);
    for (guint i = 0; i < change->files->len; i++) {
        TRY(store_file(&files[i], writer, &g_array_index(change->files, SourceFile, i)));
    }
    request.hunks = (const Hunk *)change->hunks->data;
    request.hunk_count = change->hunks->len;
    return dataset_writer_add_site_request(
        writer->dataset, &request, change->parts[PART_SITES].snapshot, files, change->files->len);
}

Status change_writer_add_change(ChangeWriter *writer, Request request, const IpChange *change) {
    request.ip = change->ip;
    request.change_hash = change->change_hash;
    for (DatasetPart part = 0; part < PART_COUNT; part++) {
        const ChangeLabels *labels = &change->parts[part];
        request.relevant_blocks = (const uint32_t *)labels->relevant_blocks->data;
        request.relevant_count = labels->relevant_blocks->len;
        if (labels->filter_reason == FILTER_KEPT) {
            TRY(part == PART_SITES
                    ? add_site_request(writer, request, change)
                    : dataset_writer_add_request(writer->dataset, &request, labels->snapshot));
        }
    }
    return STATUS_OK;
}
