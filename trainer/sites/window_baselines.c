#include "trainer/sites/window_baselines.h"

#include "features/ranking.h"
#include "features/text/bm25.h"

enum { WINDOW_STRIDE = MAX_SITE_LINES / 2 };

struct WindowScorer {
    const SiteIndex *index;
    GHashTable *terms; // from a file's GBytes, by address, to a GPtrArray of its windows' terms
    GArray *windows;   // of Site
    uint32_t *first_windows; // [file_count + 1]
    float *scores;
};

static GHashTable *create_term_table(void) {
    return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)g_bytes_unref,
                                 (GDestroyNotify)g_ptr_array_unref);
}

WindowScorer *window_scorer_new(void) {
    WindowScorer *scorer = g_new0(WindowScorer, 1);
    scorer->terms = create_term_table();
    scorer->windows = g_array_new(FALSE, FALSE, sizeof(Site));
    return scorer;
}

void window_scorer_free(WindowScorer *scorer) {
    g_hash_table_unref(scorer->terms);
    g_array_unref(scorer->windows);
    g_free(scorer->first_windows);
    g_free(scorer->scores);
    g_free(scorer);
}

static const char *skip_lines(const char *text, int count) {
    for (; count > 0 && *text; count--) {
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
    return text;
}

static GPtrArray *tokenize_windows(const char *text) {
    GPtrArray *windows = g_ptr_array_new_with_free_func(g_free);
    for (; *text; text = skip_lines(text, WINDOW_STRIDE)) {
        g_autofree char *window = g_strndup(text, skip_lines(text, MAX_SITE_LINES) - text);
        size_t term_count = 0;
        g_ptr_array_add(windows, bm25_tokenize(&term_count, window, WORDS_SPLIT, terms_hash_stem));
    }
    return windows;
}

void window_scorer_score(WindowScorer *scorer, const SiteIndex *index, const char *request) {
    g_autoptr(GHashTable) previous_terms = scorer->terms;
    g_autoptr(GPtrArray) documents = g_ptr_array_new();
    scorer->index = index;
    scorer->terms = create_term_table();
    scorer->windows->len = 0;
    scorer->first_windows = g_renew(uint32_t, scorer->first_windows, index->file_count + 1);
    scorer->first_windows[0] = 0;
    for (uint32_t file = 0; file < index->file_count; file++) {
        const IndexedSource *source = &index->files[file];
        GPtrArray *windows = g_hash_table_lookup(scorer->terms, source->bytes);
        if (!windows) {
            windows = g_hash_table_lookup(previous_terms, source->bytes);
            windows = windows ? g_ptr_array_ref(windows) : tokenize_windows(source->content.text);
            g_hash_table_insert(scorer->terms, g_bytes_ref(source->bytes), windows);
        }
        g_ptr_array_extend(documents, windows, NULL, NULL);
        for (uint32_t i = 0; i < windows->len; i++) {
            Site window = {file, i * WINDOW_STRIDE + 1,
                           .last_line = i * WINDOW_STRIDE + MAX_SITE_LINES};
            g_array_append_val(scorer->windows, window);
        }
        scorer->first_windows[file + 1] = documents->len;
    }
    g_autoptr(Bm25) bm25 =
        bm25_new_for_queries((const uint64_t *const *)documents->pdata, documents->len, WORDS_SPLIT,
                             terms_hash_stem, (const char *[]){request, NULL});
    scorer->scores = g_renew(float, scorer->scores, documents->len);
    bm25_score_distinct_terms(scorer->scores, bm25, request);
}

static void add_unless_overlapping(GArray *sites, Site site) {
    for (guint i = 0; i < sites->len; i++) {
        const Site *other = &g_array_index(sites, Site, i);
        if (other->file == site.file && other->first_line <= site.last_line &&
            site.first_line <= other->last_line) {
            return;
        }
    }
    g_array_append_val(sites, site);
}

GArray *window_scorer_rank_windows(const WindowScorer *scorer, uint32_t max_count) {
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(Site));
    g_autofree uint32_t *order = g_new(uint32_t, scorer->windows->len);
    ranking_sort_indices(order, scorer->scores, scorer->windows->len);
    for (guint i = 0; i < scorer->windows->len && sites->len < max_count; i++) {
        add_unless_overlapping(sites, g_array_index(scorer->windows, Site, order[i]));
    }
    return sites;
}

// The best of the windows that overlap the block, moved inside it; all of a short block.
static Site find_best_window(const WindowScorer *scorer, uint32_t file, const Block *block) {
    Site site = {file, block->first_line, .last_line = block->last_line};
    if (block->last_line - block->first_line < MAX_SITE_LINES) {
        return site;
    }
    uint32_t last_start = block->last_line - MAX_SITE_LINES + 1;
    float best_score = -1;
    for (uint32_t i = scorer->first_windows[file] + (block->first_line - 1) / WINDOW_STRIDE;
         i < scorer->first_windows[file + 1]; i++) {
        uint32_t start = g_array_index(scorer->windows, Site, i).first_line;
        if (start < last_start + WINDOW_STRIDE && scorer->scores[i] > best_score) {
            best_score = scorer->scores[i];
            site.first_line = CLAMP(start, block->first_line, last_start);
        }
    }
    site.last_line = site.first_line + MAX_SITE_LINES - 1;
    return site;
}

GArray *window_scorer_rank_blocks(const WindowScorer *scorer, const Design *design,
                                  const uint32_t *order, uint32_t max_count) {
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(Site));
    for (uint32_t i = 0; i < design->block_count && sites->len < max_count; i++) {
        const Block *block = &design->blocks[order[i]];
        uint32_t file = site_index_find_file(scorer->index, block->file);
        if (file != SITE_INDEX_NOT_FOUND) {
            add_unless_overlapping(sites, find_best_window(scorer, file, block));
        }
    }
    return sites;
}
