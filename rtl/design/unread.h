// The record of what an answer does not cover. Each stage adds to it, and no stage logs:
//   a SourceTree    adds skipped files to SourceTree.unread;
//   the front end   copies those to Design.unread, and adds each file's gaps (rtl/file_gaps.h);
//   the linker      adds to Design.unread whatever exceeds a limit;
//   a command       prints one summary, and the entries in its JSON.
#pragma once

#include "base/json.h"

#include <stdint.h>

// In the order of the summary: a cause precedes those that it can explain.
typedef enum : uint8_t {
    UNREAD_LANGUAGE,    // a source in another language, such as VHDL
    UNREAD_EXTENSION,   // Verilog with an extension that directory traversal skips
    UNREAD_FILE,        // a file or directory that cannot be opened or decoded
    UNREAD_SUBMODULE,   // a Git submodule whose files are absent
    UNREAD_LFS_POINTER, // a Git LFS pointer in place of the file
    UNREAD_ENCRYPTED,
    UNREAD_NETLIST, // a gate-level netlist; `name` is the module
    UNREAD_LIMIT,   // a file or signal that exceeds a size limit
    UNREAD_INCLUDE, // `name` is the missing include
    UNREAD_MACRO,   // `name` is an undefined macro
    UNREAD_SYNTAX,
    UNREAD_MODULE,   // `name` is instantiated, and no file defines it
    UNREAD_EXCLUDED, // `name` is instantiated, and `file`, which defines it, is excluded; or a
                     // template
    UNREAD_CAUSE_COUNT
} UnreadCause;

typedef struct {
    UnreadCause cause;
    const char *file;
    uint32_t line;      // 0 for the whole file
    const char *name;   // of the module, macro or include; may be NULL
    const char *reason; // for the user, without the file or line
    bool is_accepted;   // by `scan`: see inference/scan_gaps.h
} UnreadEntry;

// A zeroed Unread is empty. It owns its entries' strings. Not thread-safe.
typedef struct {
    UnreadEntry *entries;
    size_t count, capacity;
    GStringChunk *strings;
} Unread;

// Copies `entry`, with the formatted text as its reason:
// unread_add(unread, (UnreadEntry){UNREAD_LIMIT, path, .line = line}, "more than %d", limit).
void unread_add(Unread *unread, UnreadEntry entry, const char *format, ...) G_GNUC_PRINTF(3, 4);
void unread_add_all(Unread *unread, const Unread *other);
// Sorts by cause, file and line, and removes duplicates.
void unread_sort(Unread *unread);
void unread_clear(Unread *unread);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unread, unread_clear)

// Whether part of the text of `file` itself was not parsed. Missing includes and modules do not
// count.
bool unread_is_file_partial(const Unread *unread, const char *file);

// Returns [{"file", "line", "reason", "cause"}], plus "name" and "accepted" where set. "line" is
// null for a whole file.
json_t *unread_to_json(const Unread *unread);

// Returns "FILE:LINE: REASON", without control characters. The caller frees the result.
char *unread_format_entry(const UnreadEntry *entry);

// The summaries need a sorted `unread`, and omit UNREAD_EXCLUDED, which file selection reports.
// Returns a string such as "1 encrypted file, 2 missing modules". The caller frees it.
char *unread_format_counts(const Unread *unread);
// Logs one warning: a few entries in full, or else a line per cause. Returns whether it did.
bool unread_log_summary(const Unread *unread);
