// A design's files, with their items, names and stems numbered design-wide.
#pragma once

#include "features/sites/site_file.h"

typedef struct {
    char *path;
    GBytes *bytes; // backing storage of `content`
    SiteFile content;
    uint32_t first_item;
    uint32_t *name_ids, *stem_ids; // from the file's indices to the design's
} IndexedSource;

typedef struct {
    uint64_t hash;
    uint32_t file, local_index; // its first occurrence
    uint32_t item_count, file_count;
    float idf; // over items
} DesignTerm;

typedef struct {
    IndexedSource *files;
    uint32_t file_count, item_count;
    GArray *names, *stems;           // of DesignTerm
    GHashTable *name_ids, *stem_ids; // from a hash to 1 + an index
} SiteIndex;

// `contents` [count] are from site_file_build, and gain a reference. `paths` are copied, and must
// be sorted by strcmp.
SiteIndex *site_index_new(const char *const *paths, GBytes *const *contents, uint32_t count);
void site_index_free(SiteIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteIndex, site_index_free)

enum : uint32_t { SITE_INDEX_NOT_FOUND = UINT32_MAX };

// `ids` is the index's name_ids or stem_ids.
static inline uint32_t site_index_find_term(GHashTable *ids, uint64_t hash) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(ids, GSIZE_TO_POINTER(hash))) - 1;
}

static inline const DesignTerm *site_index_get_term(const GArray *terms, uint32_t id) {
    return &g_array_index(terms, DesignTerm, id);
}

uint32_t site_index_find_file(const SiteIndex *index, const char *path);
// Returns the file of the design-wide `item`.
uint32_t site_index_find_item_file(const SiteIndex *index, uint32_t item);
// Returns the number of the file's items that end before `line`.
uint32_t site_file_count_items_before(const SiteFile *file, uint32_t line);
