// The ELF objects that are loaded in this process.
#pragma once

#include <glib.h>
#include <link.h>

G_BEGIN_DECLS

// Returns the executable or shared library that contains `address`, which must be in one.
struct dl_phdr_info loaded_object_find(const void *address);

G_END_DECLS
