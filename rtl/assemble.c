// Sorts the blocks, deduplicates those of files included more than once, then builds the graphs.
#include "rtl/assemble.h"

#include "rtl/graph/dtg.h"
#include "rtl/graph/widths.h"
#include "rtl/unit_builder.h"

#include <string.h>

// A block of one of the design's units.
typedef struct {
    const char *path, *template_path;
    const UnitBlock *block;
    uint32_t file, index;
} Candidate;

static int compare_locations(const Candidate *a, const Candidate *b) {
    if (a->path != b->path) {
        return strcmp(a->path, b->path);
    }
    if (a->block->range.start != b->block->range.start) {
        return a->block->range.start < b->block->range.start ? -1 : 1;
    }
    return (int)a->block->block.kind - (int)b->block->block.kind;
}

// Among copies of a header's block, an included copy sorts first, because it has a module name.
static int compare_candidates(const void *first, const void *second) {
    const Candidate *a = first;
    const Candidate *b = second;
    int order = compare_locations(a, b);
    return order ? order : (a->block->range.input == 0) - (b->block->range.input == 0);
}

static GArray *list_candidates(const GPtrArray *files, uint32_t file_count, BlockKindMask kinds) {
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    bool any_included = false;
    for (uint32_t i = 0; i < file_count; i++) {
        const LoadedFile *file = files->pdata[i];
        for (uint32_t j = 0; j < file->unit->blocks->len; j++) {
            const UnitBlock *block = &g_array_index(file->unit->blocks, UnitBlock, j);
            if (kinds & (1U << block->block.kind)) {
                const LoadedFile *defining_file = file->inputs->pdata[block->range.input];
                Candidate candidate = {defining_file->source.path,
                                       defining_file->source.template_path, block, i, j};
                g_array_append_val(candidates, candidate);
                any_included |= defining_file != file;
            }
        }
    }
    if (any_included) {
        g_array_sort(candidates, compare_candidates);
    }
    return candidates;
}

static bool is_duplicate(const GArray *candidates, guint index) {
    const Candidate *candidate = &g_array_index(candidates, Candidate, index);
    return index > 0 && compare_locations(candidate, candidate - 1) == 0;
}

static void add_blocks(Design *design, LinkedUnit *units, const GArray *candidates,
                       bool include_texts) {
    design->blocks = g_new(Block, candidates->len);
    const char *path = NULL;
    const char *template_path = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (i == 0 || candidate->path != candidate[-1].path) {
            path = design_adopt_memory(design, g_strdup(candidate->path));
            template_path = candidate->template_path
                                ? design_adopt_memory(design, g_strdup(candidate->template_path))
                                : NULL;
        }
        if (!is_duplicate(candidates, i)) {
            Block *block = &design->blocks[design->block_count++];
            *block = candidate->block->block;
            block->file = path;
            block->template_path = template_path;
            block->text = include_texts ? block->text : NULL;
            block->comment = include_texts ? block->comment : NULL;
        }
        units[candidate->file].block_ids[candidate->index] = design->block_count - 1;
    }
}

static void add_dfgs(Design *design, FoldContext *fold_context, const GArray *candidates) {
    size_t node_count = 0;
    for (guint i = 0; i < candidates->len; i++) {
        node_count += g_array_index(candidates, Candidate, i).block->nodes.count;
    }
    DfgNode *nodes = design_adopt_memory(design, g_new(DfgNode, node_count));
    Block *block = design->blocks;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (!is_duplicate(candidates, i)) {
            const LinkedUnit *unit = &fold_context->linker->units[candidate->file];
            (block++)->dfg = widths_annotate_dfg(nodes, fold_context, unit, candidate->block);
            nodes += candidate->block->nodes.count;
        }
    }
}

static void release_unit(void *unit) {
    g_atomic_rc_box_release_full(unit, unit_clear);
}

static LinkedUnit adopt_unit(Design *design, const LoadedFile *file) {
    Unit *unit = g_atomic_rc_box_acquire(file->unit);
    g_ptr_array_add(design->storage, g_bytes_new_with_free_func(NULL, 0, release_unit, unit));
    uint32_t *block_ids = g_new(uint32_t, unit->blocks->len);
    for (guint i = 0; i < unit->blocks->len; i++) {
        block_ids[i] = NO_INDEX;
    }
    return (LinkedUnit){unit, file->source.path, block_ids, 0};
}

static void add_graphs(Design *design, LinkedUnit *units, uint32_t unit_count,
                       const GArray *candidates, DesignParts parts) {
    Linker linker;
    FoldContext fold_context;
    linker_init(&linker, units, unit_count);
    fold_context_init(&fold_context, &linker);
    if (parts & DESIGN_DFGS) {
        add_dfgs(design, &fold_context, candidates);
    }
    if (parts & DESIGN_DTG) {
        dtg_build(design, &fold_context);
    }
    linker_report_limits(&design->unread, &linker);
    fold_context_clear(&fold_context);
    linker_clear(&linker);
}

Design *assemble_design(const GPtrArray *files, uint32_t file_count, BlockKindMask kinds,
                        DesignParts parts) {
    g_autoptr(Design) design = design_new();
    g_autofree LinkedUnit *units = g_new(LinkedUnit, file_count);
    for (uint32_t i = 0; i < file_count; i++) {
        units[i] = adopt_unit(design, files->pdata[i]);
    }
    g_autoptr(GArray) candidates = list_candidates(files, file_count, kinds);
    add_blocks(design, units, candidates, parts & DESIGN_TEXTS);

    if (parts & (DESIGN_DFGS | DESIGN_DTG)) {
        add_graphs(design, units, file_count, candidates, parts);
    }
    for (uint32_t i = 0; i < file_count; i++) {
        g_free(units[i].block_ids);
    }
    return g_steal_pointer(&design);
}
