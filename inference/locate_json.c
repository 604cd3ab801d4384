// The JSON form of a query's result, from which the text form is made.
#include "inference/locate_formats.h"

#include "features/sites/site_json.h"
#include "inference/explain.h"
#include "inference/site_explain.h"

enum { MAX_EXPLAINED_BLOCKS = 100, MAX_NEIGHBORS = 3, MAX_LINE_BYTES = 1000 };

static json_t *list_sites(const Hits *hits, int top_k) {
    const SiteEvidence *evidence = hits->prediction.evidence;
    g_autoptr(GArray) sites =
        sites_select(evidence->index, hits->prediction.items, hits->prediction.count,
                     top_k ? (uint32_t)top_k : UINT32_MAX);
    json_t *list = json_array();
    for (guint rank = 0; rank < sites->len; rank++) {
        const Site *site = &g_array_index(sites, Site, rank);
        json_t *object = site_to_json(site, evidence->index);
        const char *template_path =
            g_hash_table_lookup(hits->template_paths, evidence->index->files[site->file].path);
        if (template_path) {
            json_object_set_new(object, "template", json_make_string(template_path));
        }
        site_add_explanation(object, (const Site *)sites->data, rank, evidence);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *describe_score_terms(const Hits *hits, uint32_t block) {
    ScoreTerms terms = hits->score_terms[block];
    bool is_cited = hits->citation_bonuses && hits->citation_bonuses[block] > 0;
    return json_pack("{s:o, s:o, s:o*, s:o*, s:o*}", "signals",
                     json_make_number(terms.feature_score), "words",
                     json_make_number(terms.lexical_score), "meaning",
                     hits->has_semantic_score ? json_make_number(terms.semantic_score) : NULL,
                     "sites", hits->site_terms ? json_make_number(hits->site_terms[block]) : NULL,
                     "cited", is_cited ? json_make_number(hits->citation_bonuses[block]) : NULL);
}

static json_t *describe_neighbors(const GArray *blocks, const Design *design) {
    json_t *first = json_array();
    for (guint i = 0; i < MIN(blocks->len, MAX_NEIGHBORS); i++) {
        const Block *block = &design->blocks[g_array_index(blocks, uint32_t, i)];
        json_array_append_new(first, json_pack("{s:o, s:I}", "file", json_make_string(block->file),
                                               "line", (json_int_t)block->first_line));
    }
    return json_pack("{s:I, s:o}", "count", (json_int_t)blocks->len, "first", first);
}

static void add_explanation(json_t *object, const Hits *hits, const Explainer *explainer,
                            uint32_t index) {
    const Block *block = &hits->design->blocks[index];
    g_auto(Explanation) explanation = explainer_explain_block(explainer, index);
    g_auto(GStrv) texts = g_strsplit(block->text, "\n", -1);
    json_t *lines = json_array();
    json_t *words = json_array();
    for (guint i = 0; i < explanation.lines->len && texts[0]; i++) {
        uint32_t offset = g_array_index(explanation.lines, uint32_t, i);
        g_autofree char *text = g_strndup(g_strstrip(texts[offset]), MAX_LINE_BYTES);
        json_array_append_new(lines, json_pack("{s:I, s:o}", "line",
                                               (json_int_t)block->first_line + offset, "text",
                                               json_make_string(text)));
    }
    for (guint i = 0; i < explanation.words->len; i++) {
        json_array_append_new(words, json_make_string(explanation.words->pdata[i]));
    }
    json_object_update_new(
        object, json_pack("{s:o*, s:o, s:o, s:o, s:o}", "score_terms",
                          hits->score_terms ? describe_score_terms(hits, index) : NULL,
                          "best_lines", lines, "matches", words, "drivers",
                          describe_neighbors(explanation.drivers, hits->design), "readers",
                          describe_neighbors(explanation.readers, hits->design)));
}

static json_t *list_blocks(Hits *hits, int top_k) {
    g_autoptr(Explainer) explainer =
        explainer_new(hits_get_inverted_index(hits), hits->request.text);
    json_t *list = json_array();
    for (uint32_t rank = 0; rank < hits->count && (top_k == 0 || rank < (uint32_t)top_k); rank++) {
        uint32_t index = hits->order[rank];
        json_t *object = block_to_json(&hits->design->blocks[index]);
        json_object_set_new(object, "score", json_make_number(hits->scores[index]));
        if (rank < MAX_EXPLAINED_BLOCKS) {
            add_explanation(object, hits, explainer, index);
        }
        json_array_append_new(list, object);
    }
    return list;
}

json_t *hits_to_json(Hits *hits, json_t *id, int top_k) {
    const float *weights = hits->view_weights;
    json_t *view_weights =
        hits->has_view_weights
            ? json_pack("{s:o, s:o, s:o}", "text", json_make_number(weights[VIEW_TEXT]), "local",
                        json_make_number(weights[VIEW_LOCAL]), "glide",
                        json_make_number(weights[VIEW_GLOBAL]))
            : NULL;
    return json_pack("{s:O?, s:o, s:o, s:o, s:o, s:o*, s:o}", "id", id, "site_confidence",
                     json_make_number(hits->site_confidence), "sites", list_sites(hits, top_k),
                     "confidence", json_make_number(hits->confidence), "results",
                     list_blocks(hits, top_k), "view_weights", view_weights, "unread",
                     unread_to_json(hits->unread));
}
