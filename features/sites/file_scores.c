#include "features/sites/file_scores.h"

#include "features/text/bm25.h"

#include <math.h>

static constexpr float MIN_CONCENTRATED_SHARE = 0.2f;

static void match_path(FileEvidence *file, const SiteQuery *query, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *directory_path = g_path_get_dirname(path);
    g_autofree char *directory = g_path_get_basename(directory_path);
    name[strcspn(name, ".")] = '\0';
    NameMatch match = site_query_match_text(query, name);
    file->name_words = match.exact | match.fuzzy;
    float *scores = file->scores;
    scores[FILE_SCORE_NAME] = site_query_sum_weights(query, match.exact);
    scores[FILE_SCORE_NAME_SUBJECT] = site_query_sum_weights(query, match.exact & query->subject);
    scores[FILE_SCORE_NAME_TAG] = site_query_sum_weights(query, file->name_words & query->tag);
    scores[FILE_SCORE_NAME_FUZZY] = site_query_sum_weights(query, match.fuzzy & ~match.exact);
    scores[FILE_SCORE_NAME_COVERAGE] = match.coverage;
    uint64_t hash = terms_hash_identifier(&(Word){.start = name, .length = strlen(name)});
    scores[FILE_SCORE_NAME_QUOTED] =
        (float)g_hash_table_contains(query->identifiers, GSIZE_TO_POINTER(hash));
    scores[FILE_SCORE_DIRECTORY] =
        site_query_sum_weights(query, site_query_match_text(query, directory).exact);
}

void file_scores_match(FileEvidence *file, const SiteIndex *index, const SiteQuery *query,
                       const IndexedSource *source) {
    const SiteFile *content = &source->content;
    float *scores = file->scores;
    match_path(file, query, source->path);
    float saturation = (float)bm25_compute_saturation(content->sizes.item_count, index->file_count,
                                                      index->item_count);
    for (uint32_t i = 0; i < content->sizes.stem_count; i++) {
        FOR_EACH_WORD(word, query->exact[source->stem_ids[i]]) {
            const DesignTerm *term = site_index_get_term(index->stems, source->stem_ids[i]);
            float frequency = (float)content->stems[i].item_count;
            float share = frequency / (float)term->item_count;
            float score = query->words[word].salience * frequency / (frequency + saturation) *
                          (float)bm25_compute_idf(index->file_count, term->file_count);
            scores[FILE_SCORE_BM25] += score;
            scores[FILE_SCORE_BM25_SUBJECT] += query->subject >> word & 1 ? score : 0;
            scores[FILE_SCORE_SHARE] += share * query->words[word].weight;
            file->concentrated_words |= (WordMask)(share >= MIN_CONCENTRATED_SHARE) << word;
        }
    }
    for (uint32_t i = 0; i < content->sizes.name_count; i++) {
        const DesignTerm *term = site_index_get_term(index->names, source->name_ids[i]);
        scores[FILE_SCORE_QUOTED] += query->names[source->name_ids[i]].quoted *
                                     (float)content->names[i].item_count / (float)term->item_count;
        scores[FILE_SCORE_SHARED_NAMES] += term->file_count > 1;
    }
    scores[FILE_SCORE_SIZE] = (float)content->sizes.item_count;
    for (uint32_t i = 0; i < content->sizes.item_count; i++) {
        scores[FILE_SCORE_INSTANCES] += content->items[i].kind == ITEM_INSTANCE;
    }
}

static void compute_totals(FileEvidence *files, uint32_t count) {
    static const float weights[FILE_SCORE_TOTAL] = {
        [FILE_SCORE_NAME] = 0.15f,  [FILE_SCORE_NAME_SUBJECT] = 0.15f, [FILE_SCORE_BM25] = 0.2f,
        [FILE_SCORE_SHARE] = 0.15f, [FILE_SCORE_QUOTED] = 0.1f,        [FILE_SCORE_SIZE] = 0.1f};
    for (FileScore score = 0; score < FILE_SCORE_TOTAL; score++) {
        float maximum = 1e-6f;
        for (uint32_t i = 0; i < count; i++) {
            maximum = MAX(maximum, files[i].scores[score]);
        }
        for (uint32_t i = 0; i < count; i++) {
            files[i].scores[FILE_SCORE_TOTAL] += weights[score] * files[i].scores[score] / maximum;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        files[i].scores[FILE_SCORE_TOTAL] += 0.15f * files[i].maxima.values[CHANNEL_CONTEXT];
    }
}

// Returns the first name of an item of `kind`, which is a module's name, or SITE_INDEX_NOT_FOUND.
static uint32_t get_module_name(const IndexedSource *source, uint32_t item, ItemKind kind) {
    const ItemTerms *terms = &source->content.item_terms[item];
    return source->content.items[item].kind == kind && terms->first_mention < terms[1].first_mention
               ? source->name_ids[source->content.mentions[terms->first_mention].name]
               : SITE_INDEX_NOT_FOUND;
}

// Gives each file, as `score`, the best total of the files that have an item of `source_kind` for
// a module for which it has an item of `target_kind`.
static void propagate_totals(FileEvidence *files, const SiteIndex *index, FileScore score,
                             ItemKind source_kind, ItemKind target_kind) {
    g_autofree float *by_module = g_new0(float, index->names->len);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t file = 0; file < index->file_count; file++) {
            const IndexedSource *source = &index->files[file];
            float *scores = files[file].scores;
            for (uint32_t i = 0; i < source->content.sizes.item_count; i++) {
                uint32_t name = get_module_name(source, i, pass ? target_kind : source_kind);
                if (name != SITE_INDEX_NOT_FOUND && pass == 0) {
                    by_module[name] = MAX(by_module[name], scores[FILE_SCORE_TOTAL]);
                } else if (name != SITE_INDEX_NOT_FOUND) {
                    scores[score] = MAX(scores[score], by_module[name]);
                }
            }
        }
    }
}

void file_scores_combine(FileEvidence *files, const SiteIndex *index) {
    compute_totals(files, index->file_count);
    propagate_totals(files, index, FILE_SCORE_CHILDREN, ITEM_MODULE, ITEM_INSTANCE);
    propagate_totals(files, index, FILE_SCORE_PARENTS, ITEM_INSTANCE, ITEM_MODULE);
}
