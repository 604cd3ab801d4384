#include "inference/scan_baseline.h"

#include "base/bom.h"
#include "base/file.h"

#include <string.h>

static Status parse_entry(GHashTable *reasons, const char *entry, const char *path, int line) {
    size_t digit_count = strspn(entry, "0123456789abcdefABCDEF");
    const char *reason = entry + digit_count;
    if (digit_count != FINGERPRINT_DIGITS || (*reason && !g_ascii_isspace(*reason))) {
        return error_input("%s:%d: expected a fingerprint of %d hexadecimal digits, then a reason",
                           path, line, FINGERPRINT_DIGITS);
    }
    if (!*reason) {
        return error_input("%s:%d: the fingerprint has no reason after it", path, line);
    }
    g_hash_table_insert(reasons, g_ascii_strdown(entry, FINGERPRINT_DIGITS),
                        g_strchug(g_strdup(reason)));
    return STATUS_OK;
}

Status scan_baseline_read(GHashTable **out, const char *path) {
    g_autofree char *text = NULL;
    size_t size = 0;
    TRY(file_read(&text, &size, path));
    if (strlen(text) != size) {
        return error_input("%s: contains a NUL byte; expected UTF-8 text, not UTF-16 or binary",
                           path);
    }
    g_autoptr(GHashTable) reasons = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    char *rest = text + bom_get_length(text);
    for (int line = 1; rest; line++) {
        char *entry = strsep(&rest, "\n");
        g_strstrip(entry);
        TRY(*entry && *entry != '#' ? parse_entry(reasons, entry, path, line) : STATUS_OK);
    }
    *out = g_steal_pointer(&reasons);
    return STATUS_OK;
}
