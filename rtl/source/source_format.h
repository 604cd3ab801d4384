// Recognizes files that are not Verilog or SystemVerilog.
#pragma once

#include "base/error.h"

// Whether the extension of `path` is that of C, C++, VHDL or a tool's input.
bool source_is_other_language(const char *path);

bool source_is_lfs_pointer(const char *text, size_t size);

// Checks a file that the user named. Returns STATUS_BAD_INPUT, with the cause, if it is not RTL.
Status source_validate_format(const char *path, GBytes *content);

// Whether `path` is a regular file that source_validate_format accepts. An unreadable one counts,
// so that reading it reports the cause.
bool source_file_has_rtl_content(const char *path);
