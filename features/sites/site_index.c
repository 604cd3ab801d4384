#include "features/sites/site_index.h"

#include "features/text/bm25.h"

#include <stdlib.h>

static uint32_t intern_term(GArray *terms, GHashTable *ids, DesignTerm term) {
    uint32_t id = site_index_find_term(ids, term.hash);
    if (id == SITE_INDEX_NOT_FOUND) {
        id = g_array_append_val(terms, term)->len - 1;
        g_hash_table_insert(ids, GSIZE_TO_POINTER(term.hash), GUINT_TO_POINTER(id + 1));
    } else {
        g_array_index(terms, DesignTerm, id).item_count += term.item_count;
        g_array_index(terms, DesignTerm, id).file_count++;
    }
    return id;
}

static void add_file(SiteIndex *index, const char *path, GBytes *bytes) {
    uint32_t file = index->file_count++;
    SiteFile content = site_file_make_view(bytes);
    IndexedSource *source = &index->files[file];
    *source = (IndexedSource){g_strdup(path),
                              g_bytes_ref(bytes),
                              content,
                              index->item_count,
                              g_new(uint32_t, content.sizes.name_count),
                              g_new(uint32_t, content.sizes.stem_count)};
    index->item_count += content.sizes.item_count;
    for (uint32_t i = 0; i < content.sizes.name_count; i++) {
        DesignTerm name = {content.names[i].hash, file, i, content.names[i].item_count, 1, 0};
        source->name_ids[i] = intern_term(index->names, index->name_ids, name);
    }
    for (uint32_t i = 0; i < content.sizes.stem_count; i++) {
        DesignTerm stem = {content.stems[i].hash, file, i, content.stems[i].item_count, 1, 0};
        source->stem_ids[i] = intern_term(index->stems, index->stem_ids, stem);
    }
}

static void compute_idfs(GArray *terms, uint32_t item_count) {
    for (guint i = 0; i < terms->len; i++) {
        DesignTerm *term = &g_array_index(terms, DesignTerm, i);
        term->idf = (float)bm25_compute_idf(item_count, term->item_count);
    }
}

SiteIndex *site_index_new(const char *const *paths, GBytes *const *contents, uint32_t count) {
    SiteIndex *index = g_new(SiteIndex, 1);
    *index = (SiteIndex){.files = g_new(IndexedSource, count),
                         .names = g_array_new(FALSE, FALSE, sizeof(DesignTerm)),
                         .stems = g_array_new(FALSE, FALSE, sizeof(DesignTerm)),
                         .name_ids = g_hash_table_new(NULL, NULL),
                         .stem_ids = g_hash_table_new(NULL, NULL)};
    for (uint32_t i = 0; i < count; i++) {
        add_file(index, paths[i], contents[i]);
    }
    compute_idfs(index->names, index->item_count);
    compute_idfs(index->stems, index->item_count);
    return index;
}

void site_index_free(SiteIndex *index) {
    for (IndexedSource *file = index->files; file < index->files + index->file_count; file++) {
        g_free(file->path);
        g_bytes_unref(file->bytes);
        g_free(file->name_ids);
        g_free(file->stem_ids);
    }
    g_free(index->files);
    g_array_unref(index->names);
    g_array_unref(index->stems);
    g_hash_table_unref(index->name_ids);
    g_hash_table_unref(index->stem_ids);
    g_free(index);
}

static int compare_path(const void *path, const void *file) {
    return strcmp(path, ((const IndexedSource *)file)->path);
}

uint32_t site_index_find_file(const SiteIndex *index, const char *path) {
    const IndexedSource *file = index->file_count ? bsearch(path, index->files, index->file_count,
                                                            sizeof *file, compare_path)
                                                  : NULL;
    return file ? (uint32_t)(file - index->files) : SITE_INDEX_NOT_FOUND;
}

uint32_t site_index_find_item_file(const SiteIndex *index, uint32_t item) {
    uint32_t first = 0;
    for (uint32_t count = index->file_count; count > 1; count -= count / 2) {
        first += index->files[first + count / 2].first_item <= item ? count / 2 : 0;
    }
    return first;
}

uint32_t site_file_count_items_before(const SiteFile *file, uint32_t line) {
    uint32_t first = 0;
    for (uint32_t end = file->sizes.item_count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (file->items[middle].last_line < line) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}
