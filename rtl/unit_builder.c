// Collects a file's blocks in every preprocessor configuration, merges them, and analyzes each.
#include "rtl/unit_builder.h"

#include "rtl/graph/dfg.h"
#include "rtl/preprocess/comments.h"
#include "rtl/preprocess/configurations.h"

#include <string.h>

static int compare_by_range(const void *first, const void *second) {
    const BlockVariant *a = first;
    const BlockVariant *b = second;
    if (a->range.input != b->range.input) {
        return a->range.input < b->range.input ? -1 : 1;
    }
    if (a->range.start != b->range.start) {
        return a->range.start < b->range.start ? -1 : 1;
    }
    return (int)a->kind - (int)b->kind;
}

// Merges overlapping variants of the same kind into one block. All `is_always` kinds are treated as
// the same kind.
static void merge_block_variants(Unit *unit, GArray *block_variants) {
    g_array_sort(block_variants, compare_by_range);
    guint last_block_by_kind[BLOCK_KIND_COUNT] = {0}; // per kind: 1 + the index of its last block
    for (guint i = 0; i < block_variants->len; i++) {
        BlockVariant *variant = &g_array_index(block_variants, BlockVariant, i);
        bool is_always = variant->kind >= BLOCK_ALWAYS && variant->kind <= BLOCK_ALWAYS_LATCH;
        guint *slot = &last_block_by_kind[is_always ? BLOCK_ALWAYS : variant->kind];
        SourceRange *last_range =
            *slot ? &g_array_index(unit->blocks, UnitBlock, *slot - 1).range : NULL;
        if (last_range && last_range->input == variant->range.input &&
            variant->range.start < last_range->end) {
            last_range->end = MAX(last_range->end, variant->range.end);
        } else {
            UnitBlock block = {.block = {.kind = variant->kind, .module = variant->module},
                               .range = variant->range};
            g_array_append_val(unit->blocks, block);
            *slot = unit->blocks->len;
        }
        variant->block = *slot - 1;
    }
}

static void fill_block_fields(Unit *unit, UnitBlock *entry, const LexedFile *lexed) {
    uint32_t end = MIN(entry->range.end, lexed->size);
    uint32_t start = MIN(entry->range.start, end);
    Block *block = &entry->block;
    block->first_line = lexed_file_get_line(lexed, start);
    block->last_line = lexed_file_get_line(lexed, MAX(end, start + 1) - 1);
    block->text = g_string_chunk_insert_len(unit->strings, lexed->text + start, end - start);
    block->token_hash = lexed_file_hash_tokens(lexed, start, end);
    g_autofree char *comment = comments_extract_adjacent(lexed, start, end);
    block->comment = g_string_chunk_insert(unit->strings, comment);
    unit->memory_bytes += end - start + strlen(comment);
}

static int compare_by_block(const void *first, const void *second) {
    uint32_t a = ((const BlockVariant *)first)->block;
    uint32_t b = ((const BlockVariant *)second)->block;
    return (a > b) - (a < b);
}

static void analyze_blocks(Unit *unit, GArray *block_variants, const InputFile *inputs,
                           uint32_t input_count) {
    g_auto(IfdefMap) ifdef_map;
    ifdef_map_init(&ifdef_map, &unit->symbols, inputs, input_count);
    g_array_sort(block_variants, compare_by_block);
    for (guint first = 0, end = 0; first < block_variants->len; first = end) {
        const BlockVariant *variant = &g_array_index(block_variants, BlockVariant, first);
        while (end < block_variants->len &&
               g_array_index(block_variants, BlockVariant, end).block == variant->block) {
            end++;
        }
        UnitBlock *block = &g_array_index(unit->blocks, UnitBlock, variant->block);
        fill_block_fields(unit, block, inputs[block->range.input].lexed);
        dfg_add_block(unit, &ifdef_map, variant, end - first);
    }
}

static void add_names(Unit *unit, GHashTable *added_names, const Syntax *root) {
    for (const Syntax *node = root; node < root + root->size; node++) {
        if (node->kind == TOKEN_Identifier &&
            g_hash_table_add(added_names, GSIZE_TO_POINTER(node->value))) {
            g_array_append_vals(unit->names, node->text, node->length);
            g_array_append_vals(unit->names, "", 1);
        }
    }
}

// Other files see what a simulator would, so the `ifdef branches follow the defined macros.
static void add_generated_directives(Unit *unit, const GPtrArray *configs, uint32_t input_count,
                                     MacroContext macros) {
    for (guint i = 0; i < configs->len; i++) {
        const ParsedConfig *config = configs->pdata[i];
        if (config->tree->generated_directives) {
            ParsedConfig *default_config =
                parsed_config_new(config->inputs, input_count, NULL, macros);
            const char *text = default_config->tree->generated_directives;
            g_array_append_vals(unit->generated_directives, text, text ? strlen(text) : 0);
            parsed_config_free(default_config);
            return;
        }
    }
}

static size_t estimate_memory(const Unit *unit) {
    size_t byte_count = 8192 + 32 * g_hash_table_size(unit->symbols.index);
#define ADD_ARRAY_CAPACITY(member, Type) byte_count += unit->member->len * sizeof(Type) * 3 / 2;
    UNIT_ARRAYS(ADD_ARRAY_CAPACITY)
    return byte_count;
}

Unit *unit_new(const InputFile *inputs, uint32_t input_count, MacroContext macros) {
    Unit *unit = g_atomic_rc_box_new(Unit);
    *unit = (Unit){
        .blocks = ARRAY_NEW(UnitBlock),
        .nodes = ARRAY_NEW(DfgNode),
        .type_infos = ARRAY_NEW(NodeTypeInfo),
        .edges = ARRAY_NEW(Edge),
        .accesses = ARRAY_NEW(Access),
        .steps = ARRAY_NEW(AccessStep),
        .instances = ARRAY_NEW(Instance),
        .connections = ARRAY_NEW(Connection),
        .missing_includes = ARRAY_NEW(IncludeSite),
        .undefined_macros = ARRAY_NEW(UndefinedMacro),
        .connection_parts = ARRAY_NEW(ConnectionPart),
        .statements = ARRAY_NEW(Statement),
        .pattern_items = ARRAY_NEW(PatternItem),
        .names = ARRAY_NEW(char),
        .generated_directives = ARRAY_NEW(char),
        .strings = g_string_chunk_new(4096),
    };
    symbols_init(&unit->symbols);

    g_autoptr(GArray) block_variants = ARRAY_NEW(BlockVariant);
    g_autoptr(GHashTable) added_names = index_map_new();
    g_autoptr(GPtrArray) configs =
        configurations_parse(&unit->diagnostic, inputs, input_count, macros);
    for (guint i = 0; i < configs->len; i++) {
        const ParsedConfig *config = configs->pdata[i];
        parsed_config_list_undefined_macros(unit->undefined_macros, config, inputs);
        add_names(unit, added_names, config->tree->root);
        outline_collect_blocks(block_variants, unit, config);
        g_array_append_vals(unit->missing_includes, config->missing_includes->data,
                            config->missing_includes->len);
    }
    add_generated_directives(unit, configs, input_count, macros);
    merge_block_variants(unit, block_variants);
    analyze_blocks(unit, block_variants, inputs, input_count);
    symbols_finish(&unit->symbols);
    unit->memory_bytes += estimate_memory(unit);
    return unit;
}

void unit_clear(void *memory) {
    Unit *unit = memory;
    symbols_clear(&unit->symbols);
    g_array_unref(unit->blocks);
    g_array_unref(unit->nodes);
    g_array_unref(unit->type_infos);
    g_array_unref(unit->edges);
    g_array_unref(unit->accesses);
    g_array_unref(unit->steps);
    g_array_unref(unit->instances);
    g_array_unref(unit->connections);
    g_array_unref(unit->missing_includes);
    g_array_unref(unit->undefined_macros);
    g_array_unref(unit->connection_parts);
    g_array_unref(unit->statements);
    g_array_unref(unit->pattern_items);
    g_array_unref(unit->names);
    g_array_unref(unit->generated_directives);
    g_string_chunk_free(unit->strings);
}
