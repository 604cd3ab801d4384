// A design's Trojan lines are the lines that its clean version lacks.
#include "trainer/trojan/design_analysis.h"

#include "base/log.h"
#include "rtl/loader.h"

// Hashes only the tokens of `line`, which is 1-based.
static uint64_t hash_line(const LexedFile *lexed_file, uint32_t line) {
    const uint32_t *starts = (const uint32_t *)lexed_file->line_starts->data;
    return lexed_file_hash_tokens(lexed_file, starts[line - 1],
                                  line < lexed_file->line_starts->len ? starts[line]
                                                                      : lexed_file->size);
}

static GHashTable *collect_line_hashes(const Circuit *circuit) {
    GHashTable *lines = index_map_new();
    for (guint i = 0; i < circuit->files->len; i++) {
        const LexedFile *lexed_file = ((const LoadedFile *)circuit->files->pdata[i])->lexed;
        for (uint32_t line = 1; line <= lexed_file->line_starts->len; line++) {
            index_map_set(lines, hash_line(lexed_file, line), 0);
        }
    }
    return lines;
}

static guint count_shared_lines(GHashTable *lines, GHashTable *other_lines) {
    guint count = 0;
    GHashTableIter iterator;
    void *line = NULL;
    for (g_hash_table_iter_init(&iterator, lines);
         g_hash_table_iter_next(&iterator, &line, NULL);) {
        count += g_hash_table_contains(other_lines, line);
    }
    return count;
}

// Returns a reference to the line hashes of the clean design of the same host that shares the most
// lines with `circuit`, or NULL. Clean designs precede infected ones, so they are already analyzed.
static GHashTable *find_clean_lines(const Circuit *circuit, const char *host,
                                    const GPtrArray *designs) {
    g_autoptr(GHashTable) lines = collect_line_hashes(circuit);
    GHashTable *best_lines = NULL;
    guint max_shared_count = 0;
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *other = designs->pdata[i];
        bool is_eligible = !other->is_infected && g_str_equal(other->host, host);
        guint shared_count =
            is_eligible ? count_shared_lines(lines, other->analysis->clean_lines) : 0;
        best_lines = shared_count > max_shared_count ? other->analysis->clean_lines : best_lines;
        max_shared_count = MAX(max_shared_count, shared_count);
    }
    return best_lines ? g_hash_table_ref(best_lines) : NULL;
}

bool design_is_trojan_cell(const LabeledDesign *design, uint32_t cell) {
    const Circuit *circuit = design->analysis->circuit;
    GHashTable *clean_lines = design->analysis->clean_lines;
    uint64_t line_hash = hash_line(circuit_get_block(circuit, cell)->lexed_file,
                                   circuit_get_cell(circuit, cell)->line);
    return !clean_lines || index_map_get(clean_lines, line_hash) == NO_INDEX;
}

static bool is_positive(const LabeledDesign *design, const TrojanCandidate *candidate) {
    uint32_t cells[MAX_CANDIDATE_CELLS];
    bool has_trojan_cell = false;
    for (int i = candidate_list_cells(cells, candidate); i-- > 0;) {
        has_trojan_cell |= design_is_trojan_cell(design, cells[i]);
    }
    return has_trojan_cell;
}

static GArray *collect_distinct_features(const LabeledDesign *design, bool positives_only) {
    const GArray *candidates = design->analysis->candidates;
    float row[CANDIDATE_FEATURE_COUNT] = {0};
    GArray *rows = g_array_new(FALSE, FALSE, sizeof row);
    g_autoptr(GHashTable) seen = index_map_new();
    array_push(rows, row);
    for (guint i = 0; i < candidates->len; i++) {
        const TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
        candidate_compute_features(row, candidate);
        if ((!positives_only || is_positive(design, candidate)) &&
            g_hash_table_add(seen,
                             GSIZE_TO_POINTER(name_compute_hash((const char *)row, sizeof row)))) {
            array_push(rows, row);
        }
    }
    return rows;
}

static void add_modalities(DesignAnalysis *analysis) {
    g_autoptr(Circuit) circuit = circuit_lower_as_written(analysis->circuit);
    g_autoptr(GArray) branches = branches_find(circuit);
    branches_summarize(analysis->branch_features, branches);
    analysis->graph = dataflow_graph_new(circuit);
    for (size_t i = 0; i < circuit->file_count; i++) {
        const GArray *tokens = ((const LoadedFile *)circuit->files->pdata[i])->lexed->tokens;
        for (guint j = 0; j < tokens->len; j++) {
            analysis->token_counts[g_array_index(tokens, RawToken, j).kind % MAX_TOKEN_KINDS]++;
        }
    }
}

// `analysis` is design->analysis, writable.
static Status analyze_design(DesignAnalysis *analysis, const LabeledDesign *design,
                             const GPtrArray *designs) {
    SourceTree *tree = NULL;
    TRY(source_tree_from_disk(&tree, (char *[]){design->path, NULL}, NULL, NULL));
    g_autoptr(Frontend) frontend = frontend_new(&(FrontendOptions){0});
    TRY(circuit_build(&analysis->circuit, tree, frontend));
    analysis->candidates = trojan_find_candidates(analysis->circuit);
    analysis->candidate_features = collect_distinct_features(design, false);
    if (design->role == DESIGN_TROJAN_SET) {
        add_modalities(analysis);
    }
    if (design->is_infected) {
        analysis->clean_lines = find_clean_lines(analysis->circuit, design->host, designs);
        analysis->positive_features = collect_distinct_features(design, true);
        return STATUS_OK;
    }
    analysis->clean_lines =
        design->role == DESIGN_TROJAN_SET ? collect_line_hashes(analysis->circuit) : NULL;
    g_clear_pointer(&analysis->circuit, circuit_free);
    return STATUS_OK;
}

static void free_analysis(void *data) {
    DesignAnalysis *analysis = data;
    g_clear_pointer(&analysis->circuit, circuit_free);
    g_clear_pointer(&analysis->candidates, g_array_unref);
    g_clear_pointer(&analysis->candidate_features, g_array_unref);
    g_clear_pointer(&analysis->positive_features, g_array_unref);
    g_clear_pointer(&analysis->clean_lines, g_hash_table_unref);
    dataflow_graph_clear(&analysis->graph);
    g_free(analysis);
}

Status design_analyze_all(GPtrArray **out, GPtrArray *designs) {
    *out = g_ptr_array_new_with_free_func(free_analysis);
    Progress progress = progress_start("reading designs", 0, designs->len);
    for (guint i = 0; i < designs->len; i++) {
        LabeledDesign *design = designs->pdata[i];
        DesignAnalysis *analysis = g_new0(DesignAnalysis, 1);
        g_ptr_array_add(*out, analysis);
        design->analysis = analysis;
        TRY(analyze_design(analysis, design, designs));
        progress_update(&progress, i + 1, NULL);
    }
    progress_finish(&progress);
    return STATUS_OK;
}
