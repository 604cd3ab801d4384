// manifest.json, which identifies a directory as a dataset, and the names of the files that it
// lists.
#pragma once

#include "datasets/shards/dataset.h"

#define MANIFEST_NAME "manifest.json"
#define MANIFEST_FORMAT "rtlens dataset"

// Succeeds for a dataset's manifest of any version.
Status manifest_read(json_t **out, const char *directory);

// Returns the object that lists the part's files, or NULL if the dataset lacks the part.
json_t *manifest_get_part(json_t *manifest, DatasetPart part);

// Returns "shard-00000" or "site-shard-00000" for `index` 0. The caller frees it.
char *manifest_format_shard_stem(DatasetPart part, size_t index);

// Returns "STEM-CHECKSUM.h5", which the caller frees. Names are content-addressed, so a new dataset
// never modifies an old one's files.
char *manifest_format_file_name(const char *stem, GBytes *content);

// Verifies a listed file against the checksum in `name`, and sets *path.
Status manifest_verify_file(char **path, const char *directory, const char *name);

// Removes the shard and request files in `directory` that its manifest does not list.
void manifest_remove_unlisted(const char *directory);
