// Builds the site index of a source tree.
#pragma once

#include "base/cache/disk_cache.h"
#include "features/sites/site_index.h"
#include "rtl/source/sources.h"

// Hashes the paths and contents of tree->files.
CacheKey site_sources_compute_key(const SourceTree *tree);

// Indexes tree->files, except those that `unread` lists as wholly unreadable. Only file versions
// that are missing from `cache` are cut; its namespace must be the build ID.
Status site_sources_load(SiteIndex **out, SourceTree *tree, const Unread *unread, DiskCache *cache);
