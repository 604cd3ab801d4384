#include "rtl/source/source_format.h"

#include "base/bounded_read.h"
#include "base/text_encoding.h"
#include "rtl/source/sources.h"

#include <string.h>

enum { BINARY_PROBE_BYTES = 64 };

static bool has_extension(const char *path, const char *const *extensions) {
    const char *extension = strrchr(path, '.');
    g_autofree char *lowercase = g_ascii_strdown(extension ? extension : "", -1);
    return g_strv_contains(extensions, lowercase);
}

bool source_is_other_language(const char *path) {
    return has_extension(path,
                         (const char *[]){".c", ".cc", ".cpp", ".cxx", ".o", ".a", ".so", ".vhd",
                                          ".vhdl", ".vlt", ".sdf", ".tcl", ".upf", NULL});
}

// Whether the text has a directive or a declaration, or nothing but comments.
static bool resembles_rtl(const char *text, size_t size) {
    g_autoptr(GRegex) pattern = g_regex_new(
        "\\bend(module|interface|package|program|primitive|class|function|task|config|checker)\\b|"
        "`(define|undef|include|ifn?def|timescale|default_nettype|resetall|pragma|protect)|"
        "^[ \\t]*+((macro)?module|parameter|localparam|typedef|import|bind|assign)\\b"
        "[^;\\n]{0,1000}+;|"
        "\\A(\\s++|//[^\\n]*+|/\\*[\\s\\S]*?\\*/)*+\\z",
        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    return size == 0 || g_regex_match_full(pattern, text, (gssize)size, 0, 0, NULL, NULL);
}

bool source_is_lfs_pointer(const char *text, size_t size) {
    static const char header[] = "version https://git-lfs.";
    return size >= strlen(header) && memcmp(text, header, strlen(header)) == 0;
}

static const char *describe_other_format(const char *path, const char *text, size_t size) {
    if (source_is_lfs_pointer(text, size)) {
        return "it is a Git LFS pointer; run 'git lfs pull'";
    }
    if (size > 0 && memchr(text, 0, MIN(size, BINARY_PROBE_BYTES))) {
        return "it is a binary file";
    }
    if (source_is_rtl(path) || source_is_template(path)) {
        return NULL;
    }
    if (has_extension(path, (const char *[]){".vhd", ".vhdl", NULL})) {
        return "it is VHDL";
    }
    if (has_extension(path, (const char *[]){".f", ".flist", NULL})) {
        return "it is a file list; pass it with -f or -F";
    }
    return source_is_other_language(path) || !resembles_rtl(text, size)
               ? "it has no RTL extension, declaration or directive"
               : NULL;
}

Status source_validate_format(const char *path, GBytes *content) {
    size_t size = 0;
    const char *text = g_bytes_get_data(content, &size);
    TRY(text_reject_utf16(path, text, size));
    const char *cause = describe_other_format(path, text, size);
    return cause ? error_input("%s is not Verilog or SystemVerilog: %s", path, cause) : STATUS_OK;
}

bool source_file_has_rtl_content(const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return false;
    }
    g_autofree char *text = NULL;
    size_t size = 0;
    return bounded_read_file(&text, &size, path,
                             (ReadLimit){MAX_SOURCE_BYTES >> 20, "a source file"}) != STATUS_OK ||
           text_is_utf16(text, size) || !describe_other_format(path, text, size);
}
