#include "trainer/locator/term_cache.h"

struct TermCache {
    WordRule rule;
    TermHashFunction hash_term;
    uint32_t text_count;
    _Atomic(uint64_t *) *terms; // [text_count]; an entry is set at most once
    GMutex mutex;               // guards insertions and the remaining budget
    size_t budget_bytes;
};

TermCache *term_cache_new(uint32_t text_count, size_t budget_bytes, WordRule rule,
                          TermHashFunction hash_term) {
    TermCache *cache = g_new(TermCache, 1);
    *cache = (TermCache){.rule = rule,
                         .hash_term = hash_term,
                         .text_count = text_count,
                         .terms = g_malloc0_n(text_count, sizeof *cache->terms),
                         .budget_bytes = budget_bytes};
    g_mutex_init(&cache->mutex);
    return cache;
}

void term_cache_free(TermCache *cache) {
    for (uint32_t id = 0; id < cache->text_count; id++) {
        g_free(cache->terms[id]);
    }
    g_mutex_clear(&cache->mutex);
    g_free((void *)cache->terms);
    g_free(cache);
}

// Terms that the cache does not keep are owned by `uncached`.
static const uint64_t *get_terms(TermCache *cache, const Block *block, GPtrArray *uncached) {
    const uint64_t *cached = cache->terms[block->text_id];
    if (cached) {
        return cached;
    }
    size_t count = 0;
    uint64_t *terms = bm25_tokenize(&count, block->text, cache->rule, cache->hash_term);
    size_t byte_count = (count + 1) * sizeof *terms;
    G_MUTEX_AUTO_LOCK(&cache->mutex, locker);
    if (cache->terms[block->text_id] || byte_count > cache->budget_bytes) {
        g_ptr_array_add(uncached, terms);
    } else {
        cache->budget_bytes -= byte_count;
        cache->terms[block->text_id] = terms;
    }
    return terms;
}

Bm25 *term_cache_build_index(TermCache *cache, const Design *design, const char *const *queries) {
    g_autoptr(GPtrArray) uncached = g_ptr_array_new_with_free_func(g_free);
    g_autofree const uint64_t **documents = g_new(const uint64_t *, design->block_count);
    for (uint32_t i = 0; i < design->block_count; i++) {
        documents[i] = get_terms(cache, &design->blocks[i], uncached);
    }
    return bm25_new_for_queries(documents, design->block_count, cache->rule, cache->hash_term,
                                queries);
}
