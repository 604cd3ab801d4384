// Builds designs from in-memory sources, and formats them as strings for assertions.
#pragma once

#include "rtl/frontend.h"
#include "rtl/lru_cache.h"
#include "tests/support/support.h"

enum { ALL_KINDS = (1 << BLOCK_KIND_COUNT) - 1, MAX_MEMORY_FILES = 32 };

// Files ending in .h can be included, but are not design files.
typedef struct {
    SourceTree tree;
    SourceFile design_files[MAX_MEMORY_FILES];
    const char *const *files; // name, text, name, text, ..., NULL
    int read_count;
} MemoryTree;

#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline const char *const *memory_tree_find_file(const SourceTree *tree, const char *name) {
    const char *const *file = ((const MemoryTree *)tree)->files;
    while (*file && !g_str_equal(*file, name)) {
        file += 2;
    }
    return file;
}

static inline bool memory_tree_find_include(SourceFile *found, SourceTree *tree, const char *,
                                            const char *name) {
    const char *const *file = memory_tree_find_file(tree, name);
    if (*file) {
        *found = (SourceFile){file[0], content_key_compute(file[1], strlen(file[1])), NULL};
    }
    return *file != NULL;
}

static inline Status memory_tree_read_file(GBytes **bytes, SourceTree *tree,
                                           const SourceFile *source) {
    const char *text = memory_tree_find_file(tree, source->path)[1];
    ((MemoryTree *)tree)->read_count++;
    *bytes = g_bytes_new(text, strlen(text));
    return STATUS_OK;
}

static inline void memory_tree_init(MemoryTree *memory, const char *const *files) {
    *memory = (MemoryTree){{.files = memory->design_files,
                            .find_include = memory_tree_find_include,
                            .read_file = memory_tree_read_file},
                           .files = files};
    for (; *files; files += 2) {
        if (!g_str_has_suffix(*files, ".h")) {
            memory_tree_find_include(&memory->design_files[memory->tree.file_count++],
                                     &memory->tree, NULL, *files);
        }
    }
}

static inline Design *build_design_with_frontend(Frontend *frontend, const char *const *files) {
    MemoryTree memory;
    memory_tree_init(&memory, files);
    Design *design = NULL;
    assert_ok(frontend_build_design(&design, frontend, &memory.tree, DESIGN_ALL_PARTS));
    return design;
}

// Asserts that exactly `partial_count` files are partially parsed; -1 allows any count.
static inline Design *build_design_from_files(int partial_count, BlockKindMask kinds,
                                              const char *const *files) {
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){.kinds = kinds});
    Design *design = build_design_with_frontend(frontend, files);
    if (partial_count >= 0) {
        assert_int_equal(frontend_get_partial_file_count(frontend), partial_count);
    }
    return design;
}

static inline Design *build_design_from_text(BlockKindMask kinds, const char *text) {
    return build_design_from_files(0, kinds, FILES("a.sv", text));
}

static inline void append_block_location(GString *text, const Block *block) {
    bool is_default_file = g_str_equal(block->file, "a.sv");
    g_string_append_printf(text, "%s%s%u", is_default_file ? "" : block->file,
                           is_default_file ? "" : ":", block->first_line);
}

// "2-3 assign, b.sv:4-4 always_ff"
static inline char *describe_blocks(const Design *design) {
    GString *text = g_string_new("");
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        g_string_append(text, i ? ", " : "");
        append_block_location(text, block);
        g_string_append_printf(text, "-%u %s", block->last_line, block_kind_names[block->kind]);
    }
    return g_string_free(text, FALSE);
}

// "2>3, 3>b.sv:4 clock sequential"; ROLE_DATA and TIMING_COMBINATIONAL are omitted.
static inline char *describe_edges(const Design *design) {
    GString *text = g_string_new("");
    for (uint32_t i = 0; i < design->edge_count; i++) {
        const Edge *edge = &design->edges[i];
        g_string_append(text, i ? ", " : "");
        append_block_location(text, &design->blocks[edge->from]);
        g_string_append_c(text, '>');
        append_block_location(text, &design->blocks[edge->to]);
        if (edge->role != ROLE_DATA) {
            g_string_append_printf(text, " %s", edge_role_names[edge->role]);
        }
        if (edge->timing != TIMING_COMBINATIONAL) {
            g_string_append_printf(text, " %s", edge_timing_names[edge->timing]);
        }
    }
    return g_string_free(text, FALSE);
}

// Both macros free `design`.
#define assert_blocks(design, expected) ASSERT_DESCRIPTION(describe_blocks, design, expected)
#define assert_edges(design, expected) ASSERT_DESCRIPTION(describe_edges, design, expected)
#define ASSERT_DESCRIPTION(describe, design, expected)                                             \
    do {                                                                                           \
        g_autoptr(Design) described = (design);                                                    \
        g_autofree char *description = describe(described);                                        \
        assert_string_equal(description, expected);                                                \
    } while (0)
