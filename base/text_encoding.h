// Detects UTF-16, which Windows tools write and no reader here accepts.
#pragma once

#include "base/error.h"

// Whether `bytes` starts with a UTF-16 byte order mark, or with two ASCII characters in UTF-16.
bool text_is_utf16(const char *bytes, size_t size);
// Returns STATUS_BAD_INPUT, with a message that names `path`, if `bytes` is UTF-16.
Status text_reject_utf16(const char *path, const char *bytes, size_t size);
