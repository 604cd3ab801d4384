// Redirects the calls that one ELF object makes to an imported function.
#pragma once

#include <glib.h>

G_BEGIN_DECLS

// Makes the object that contains `object_address` call `replacement` for `symbol`. Returns false if
// it does not import `symbol`, or its global offset table cannot be written.
bool import_table_redirect(const void *object_address, const char *symbol, void *replacement);

G_END_DECLS
