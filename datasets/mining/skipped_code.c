#include "datasets/mining/skipped_code.h"

#include "rtl/design/content_class.h"

enum { MAX_HANDWRITTEN_BYTES = 1 << 20, MAX_LICENSE_BYTES = 2048 };

// Projects copy the cell, memory and FPGA libraries of their vendors into any directory. One such
// library can be a hundred times the size of the design.
static bool is_vendor_library(const char *text, size_t size) {
    static const char *const notices[] = {"Your use of Altera Corporation's design tools",
                                          "Your use of Intel Corporation's design tools",
                                          "Xilinx Unified Simulation Library",
                                          "Xilinx Functional Simulation Library"};
    for (size_t i = 0; i < G_N_ELEMENTS(notices); i++) {
        if (memmem(text, MIN(size, MAX_LICENSE_BYTES), notices[i], strlen(notices[i]))) {
            return true;
        }
    }
    return memmem(text, size, "\n`endcelldefine", strlen("\n`endcelldefine"));
}

static PathClass classify_blob(Repository *repository, const git_oid *id) {
    g_autoptr(git_blob) blob = NULL;
    if (git_blob_lookup(&blob, repository->git, id) != 0) {
        return PATH_DESIGN;
    }
    const char *text = git_blob_rawcontent(blob);
    size_t size = git_blob_rawsize(blob);
    if (is_vendor_library(text, size)) {
        return PATH_VENDORED;
    }
    // macOS writes the metadata of NAME.v to ._NAME.v, in the AppleDouble format.
    bool is_apple_double = size >= 4 && memcmp(text, "\0\5\26\7", 4) == 0;
    return is_apple_double || size > MAX_HANDWRITTEN_BYTES ? PATH_GENERATED
                                                           : content_classify(text, size);
}

bool skipped_code_matches_blob(Repository *repository, const Layout *layout, const git_oid *blob) {
    if (!layout_skips_class(layout, PATH_TESTBENCH) && !layout_skips_class(layout, PATH_VENDORED) &&
        !layout_skips_class(layout, PATH_GENERATED)) {
        return false;
    }
    gpointer path_class = NULL;
    if (!g_hash_table_lookup_extended(repository->blob_classes, blob, NULL, &path_class)) {
        if (g_hash_table_size(repository->blob_classes) >= TREE_MAX_CACHE_ENTRIES) {
            g_hash_table_remove_all(repository->blob_classes);
        }
        path_class = GINT_TO_POINTER(classify_blob(repository, blob));
        g_hash_table_insert(repository->blob_classes, g_memdup2(blob, sizeof *blob), path_class);
    }
    return layout_skips_class(layout, GPOINTER_TO_INT(path_class));
}

static bool is_in_skipped_vendor_directory(const Layout *layout, const char *path) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *directory = g_strndup(path, slash - path);
        if (path_classify_directory(directory) == PATH_VENDORED &&
            !layout_should_enter(layout, directory, NULL)) {
            return true;
        }
    }
    return false;
}

void skipped_code_remove_includes(Design *design, const Layout *layout) {
    if (!layout_skips_class(layout, PATH_VENDORED)) {
        return;
    }
    g_autofree uint32_t *new_indices = g_new(uint32_t, design->block_count);
    uint32_t block_count = 0;
    const char *file = NULL;
    bool is_skipped = false;
    for (uint32_t i = 0; i < design->block_count; i++) {
        if (design->blocks[i].file != file) {
            file = design->blocks[i].file;
            is_skipped = is_in_skipped_vendor_directory(layout, file);
        }
        new_indices[i] = is_skipped ? UINT32_MAX : block_count;
        design->blocks[block_count] = design->blocks[i];
        block_count += !is_skipped;
    }
    if (block_count == design->block_count) {
        return;
    }
    uint32_t edge_count = 0;
    for (uint32_t i = 0; i < design->edge_count; i++) {
        Edge edge = design->edges[i];
        edge.from = new_indices[edge.from];
        edge.to = new_indices[edge.to];
        design->edges[edge_count] = edge;
        edge_count += edge.from != UINT32_MAX && edge.to != UINT32_MAX;
    }
    design->block_count = block_count;
    design->edge_count = edge_count;
}
