// Which files of a repository are mined, and which IP each belongs to.
#pragma once

#include "datasets/mining/settings.h"
#include "rtl/design/paths.h"

// The IP of files that are in no IP's directory.
#define LAYOUT_TOP_IP "top"

// Thread-safe. Borrows the settings.
typedef struct Layout Layout;

Status layout_new(Layout **out, const MiningSettings *settings);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

bool layout_skips_class(const Layout *layout, PathClass path_class);

// Both functions assume a walk from the root that has entered every ancestor of `path`.

// Whether the directory `path` may contain files of `ip`, or of any IP if `ip` is NULL.
bool layout_should_enter(const Layout *layout, const char *path, const char *ip);

// Returns the file's IP, which the caller frees, or NULL if the file is not mined.
char *layout_find_ip(const Layout *layout, const char *path);
