#include "models/locator/block_context.h"

#include <glib.h>

char *block_context_format(const char *module, const char *comment, const char *text) {
    return g_strconcat(*module ? "module " : "", module, *module ? ";\n" : "", comment,
                       *comment ? "\n" : "", text, NULL);
}
