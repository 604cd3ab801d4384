#include "base/text_encoding.h"

#include <string.h>

bool text_is_utf16(const char *bytes, size_t size) {
    if (size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0)) {
        return true;
    }
    return size >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
}

Status text_reject_utf16(const char *path, const char *bytes, size_t size) {
    return text_is_utf16(bytes, size)
               ? error_input("%s is encoded as UTF-16; save it as UTF-8", path)
               : STATUS_OK;
}
