#include "rtl/design/design.h"

const char *const block_kind_names[] = {"assign",       "always",     "always_ff", "always_comb",
                                        "always_latch", "net_assign", "instance",  "function",
                                        "parameter",    "typedef",    NULL};
const char *const edge_role_names[] = {"data",  "predicate", "index", "clock",
                                       "reset", "event",     NULL};
const char *const edge_timing_names[] = {"combinational", "sequential", "latch", NULL};

Design *design_new(void) {
    Design *design = g_new0(Design, 1);
    design->storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    return design;
}

void *design_adopt_memory(Design *design, void *memory) {
    g_ptr_array_add(design->storage, g_bytes_new_with_free_func(NULL, 0, g_free, memory));
    return memory;
}

void design_free(Design *design) {
    g_ptr_array_unref(design->storage);
    unread_clear(&design->unread);
    g_free(design->blocks);
    g_free(design->edges);
    g_free(design);
}

Status block_kinds_parse(BlockKindMask *kinds, char *const *names) {
    *kinds = 0;
    for (; *names; names++) {
        int kind = 0;
        while (kind < BLOCK_KIND_COUNT && g_ascii_strcasecmp(*names, block_kind_names[kind]) != 0) {
            kind++;
        }
        if (kind == BLOCK_KIND_COUNT) {
            g_autofree char *valid_names = g_strjoinv(", ", (char **)block_kind_names);
            return error_input("unknown block kind '%s'; expected one of: %s", *names, valid_names);
        }
        *kinds |= 1U << kind;
    }
    return *kinds ? STATUS_OK
                  : error_input("the list of block kinds is empty; expected at least one");
}

json_t *block_to_json(const Block *block) {
    return json_pack("{s:o, s:I, s:I, s:s, s:o, s:o*}", "file", json_make_string(block->file),
                     "first_line", (json_int_t)block->first_line, "last_line",
                     (json_int_t)block->last_line, "kind", block_kind_names[block->kind], "module",
                     json_make_string(block->module), "template",
                     block->template_path ? json_make_string(block->template_path) : NULL);
}
