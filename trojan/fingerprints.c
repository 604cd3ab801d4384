// Users store fingerprints in their baselines, so the result must not change between versions.
#include "trojan/fingerprints.h"

#include "trojan/source_names.h"

enum { MAX_CONTINUATION_TOKENS = 256 };

// Hashes the tokens from `first` to the end of its line, and on to the end of a statement or a
// condition that the line leaves open.
static uint64_t hash_statement(const LexedFile *file, const RawToken *first, uint32_t line_end) {
    uint64_t hash = 0;
    int depth = 0;
    int continuation_count = 0;
    for (const RawToken *token = first; token->kind != TOKEN_EndOfFile; token++) {
        if (token->start >= line_end) {
            uint16_t last_kind = token[-1].kind;
            bool is_closed = last_kind == TOKEN_Semicolon || last_kind == TOKEN_BeginKeyword ||
                             last_kind == TOKEN_EndKeyword ||
                             (depth <= 0 && last_kind == TOKEN_CloseParenthesis &&
                              token->kind == TOKEN_Identifier);
            if (is_closed || continuation_count++ == MAX_CONTINUATION_TOKENS) {
                break;
            }
        }
        depth += (token->kind == TOKEN_OpenParenthesis) - (token->kind == TOKEN_CloseParenthesis);
        hash = name_combine_hashes(hash, token_compute_hash(file, token));
    }
    return hash;
}

// Returns a hash per line, 1-based. Equal statements in one module are numbered, so that a copy of
// an accepted line is not accepted too.
static uint64_t *hash_lines(const LexedFile *file) {
    const GArray *starts = file->line_starts;
    uint64_t *hashes = g_new0(uint64_t, starts->len + 1);
    g_autoptr(GHashTable) counts = index_map_new();
    NameHash module = 0;
    const RawToken *token = &g_array_index(file->tokens, RawToken, 0);
    for (uint32_t line = 1; line <= starts->len; line++) {
        uint32_t line_end = line < starts->len ? g_array_index(starts, uint32_t, line) : file->size;
        const RawToken *first = token;
        for (; token->start < line_end && token->kind != TOKEN_EndOfFile; token++) {
            const RawToken *name = token_find_module_name(token);
            module = name ? token_compute_hash(file, name) : module;
        }
        if (token > first) {
            uint64_t hash = name_combine_hashes(module, hash_statement(file, first, line_end));
            uint32_t ordinal = index_map_get(counts, hash) + 1;
            index_map_set(counts, hash, ordinal);
            hashes[line] = name_combine_hashes(hash, ordinal);
        }
    }
    return hashes;
}

// A parameter may be declared far from the line that compares with it. Each value counts once,
// however many instances have it.
static void add_constants(uint64_t *fingerprints, const Circuit *circuit,
                          GHashTable *finding_indices) {
    g_autoptr(GHashTable) seen = index_map_new();
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        bool is_comparison =
            (cell->type == OPERATOR_EQUAL || cell->type == OPERATOR_GREATER_EQUAL) &&
            !cell->is_merged;
        uint32_t index = is_comparison
                             ? index_map_get(finding_indices, circuit_make_line_key(circuit, i))
                             : NO_INDEX;
        for (uint32_t j = 0; index != NO_INDEX && j < cell->operands.count; j++) {
            const Cell *operand = circuit_get_cell(circuit, circuit_get_operand(circuit, i, j));
            if (operand->is_known && g_hash_table_add(seen, GSIZE_TO_POINTER(name_combine_hashes(
                                                                index, operand->value)))) {
                fingerprints[index] += name_combine_hashes(1, operand->value);
            }
        }
    }
}

uint64_t *findings_compute_fingerprints(const Circuit *circuit, const GArray *findings) {
    uint64_t *fingerprints = g_new(uint64_t, findings->len + 1);
    g_autoptr(GHashTable) line_hashes = g_hash_table_new_full(NULL, NULL, NULL, g_free); // by file
    g_autoptr(GHashTable) finding_indices = index_map_new();
    for (guint i = 0; i < findings->len; i++) {
        uint32_t cell = g_array_index(findings, Finding, i).cell;
        const LexedFile *file = circuit_get_block(circuit, cell)->lexed_file;
        if (!g_hash_table_contains(line_hashes, file)) {
            g_hash_table_insert(line_hashes, (void *)file, hash_lines(file));
        }
        const uint64_t *hashes = g_hash_table_lookup(line_hashes, file);
        fingerprints[i] =
            hashes[MIN(circuit_get_cell(circuit, cell)->line, file->line_starts->len)];
        index_map_set(finding_indices, circuit_make_line_key(circuit, cell), i);
    }
    add_constants(fingerprints, circuit, finding_indices);
    return fingerprints;
}
