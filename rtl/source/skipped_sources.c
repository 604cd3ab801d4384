#include "rtl/source/skipped_sources.h"

#include "rtl/design/paths.h"

#include <string.h>

typedef struct {
    UnreadCause cause;
    const char *reason;
    const char *extensions[16];
} SkippedFormat;

static const SkippedFormat formats[] = {
    {UNREAD_LANGUAGE, "VHDL is not supported", {".vhd", ".vhdl", ".vho", ".vhdp"}},
    {UNREAD_LANGUAGE, "Verilog-AMS is not supported", {".va", ".vams"}},
    {UNREAD_LANGUAGE,
     "this netlist format is not supported",
     {".edf", ".edif", ".edn", ".ngc", ".dcp", ".qxp", ".blif"}},
    {UNREAD_EXTENSION,
     "a directory's files with this extension are skipped; name the file to read it",
     {".vg", ".gv", ".vp", ".svp", ".vqm", ".vo", ".svo", ".vlib", ".vlg", ".vlog", ".verilog",
      ".svi"}},
    {UNREAD_FILE, "the file is compressed; decompress it", {".v.gz", ".sv.gz", ".vg.gz"}},
};

static const SkippedFormat *find_format(const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && g_str_equal(extension, ".gz")) {
        extension = memrchr(path, '.', extension - path);
    }
    for (size_t i = 0; extension && i < G_N_ELEMENTS(formats); i++) {
        for (const char *const *known = formats[i].extensions; *known; known++) {
            if (g_ascii_strcasecmp(extension, *known) == 0) {
                return &formats[i];
            }
        }
    }
    return NULL;
}

bool source_is_skipped(const char *path) {
    return find_format(path) != NULL;
}

void source_report_skipped(Unread *unread, const char *path) {
    const SkippedFormat *format = find_format(path);
    if (format) {
        unread_add(unread, (UnreadEntry){format->cause, .file = path}, "%s", format->reason);
    }
}

void source_tree_exclude(SourceTree *tree, char *const *patterns) {
    SourceFile *files = (SourceFile *)tree->files;
    size_t kept_count = 0;
    tree->excluded_files = g_array_new(FALSE, FALSE, sizeof(SourceFile));
    for (size_t i = 0; i < tree->file_count; i++) {
        if (path_matches_patterns(files[i].path, patterns)) {
            g_array_append_val(tree->excluded_files, files[i]);
        } else {
            files[kept_count++] = files[i];
        }
    }
    tree->file_count = kept_count;
    kept_count = 0;
    for (size_t i = 0; i < tree->unread.count; i++) {
        if (!path_matches_patterns(tree->unread.entries[i].file, patterns)) {
            tree->unread.entries[kept_count++] = tree->unread.entries[i];
        }
    }
    tree->unread.count = kept_count;
}
