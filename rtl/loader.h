// Analyzes a SourceTree's files into units in parallel, using the caches.
#pragma once

#include "base/cache/disk_cache.h"
#include "rtl/loaded_file.h"
#include "rtl/lru_cache.h"

typedef struct {
    LruCache *lexed_cache; // keyed by content
    LruCache *unit_cache;  // keyed by a file, its transitive includes and its imported macros
    GStrv defines;         // NULL if there are none
    LexedFile *predefined; // `defines` as a source file
    DiskCache *disk_cache; // second level, behind the two LRU caches; may be NULL
    CacheKey salt;         // hash of the parser version and `defines`; part of every disk cache key
    int thread_count;
} Loader;

// *out receives an array of LoadedFile: tree->files in order, then the other files they include.
Status loader_load_files(GPtrArray **out, const Loader *loader, SourceTree *tree);
