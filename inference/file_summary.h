// What file selection needs from a file's text, without parsing it.
#pragma once

#include "base/cache/disk_cache.h"
#include "rtl/design/paths.h"
#include "rtl/source/sources.h"

typedef struct {
    PathClass content_class; // see content_classify
    uint32_t definition_count, name_count;
    bool defines_macros; // also true for a `define in a comment
    // [name_count]: hashes of the modules, interfaces and packages that the file defines, then of
    // the words that it uses as a module name is used in an instantiation, or before `::`.
    uint64_t names[];
} FileSummary;

// The caller frees *out. The namespace of `cache` must be the build ID.
Status file_summary_load(FileSummary **out, SourceTree *tree, const SourceFile *file,
                         DiskCache *cache);

enum { NAME_IS_PACKAGE = 1 }; // a bit of each hash in FileSummary.names

// Returns the hash of a module's `name`, as in FileSummary.names.
uint64_t file_summary_hash_name(const char *name, size_t length);
