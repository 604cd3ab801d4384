// Filters a source tree to hand-written RTL, which is what the models are trained on.
#pragma once

#include "base/cache/disk_cache.h"
#include "rtl/source/sources.h"

typedef struct {
    char *const *paths;       // those that the tree was built from
    char *const *exclude;     // patterns for path_matches_patterns; may be NULL
    const GArray *file_names; // of Citation: the files that the request mentions; may be NULL
    DiskCache *cache;         // its namespace must be the build ID
    bool keeps_all_logic; // vendored and generated files are selected, and only testbenches are not
} SelectionOptions;

typedef struct Selection Selection;

// Removes testbenches, vendored code and generated files from tree->files, as docs/sources.md
// describes; they remain available to `include. Each template is represented by one generated copy,
// with template_path set. `tree` is a checkout or repository tree, and *out owns its new `files`.
Status selection_filter_tree(Selection **out, SourceTree *tree, const SelectionOptions *options);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

// Copies the `design_gaps` to `unread`, but a missing module that an excluded file defines becomes
// UNREAD_EXCLUDED. The tree must still be open.
void selection_explain_gaps(Unread *unread, const Selection *selection, const Unread *design_gaps);

// Whether options.file_names selected a file that would otherwise have been excluded.
bool selection_has_mentioned_files(const Selection *selection);

// Returns a string such as "2 testbench and 1 generated", or NULL if nothing was excluded. The
// caller frees it.
char *selection_format_exclusions(const Selection *selection);
