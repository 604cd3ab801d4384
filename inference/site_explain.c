#include "inference/site_explain.h"

#include "rtl/design/item_keywords.h"

enum { MAX_WORDS = 6, MAX_LINKED_SITES = 10, MAX_LINK_ITEMS = 40 };

WordMask site_find_matched_words(const Site *site, const SiteEvidence *evidence) {
    const ItemWords *words = evidence->item_words + evidence->index->files[site->file].first_item;
    WordMask mask = 0;
    for (uint32_t item = site->first_item; item <= site->last_item; item++) {
        mask |= words[item].code | words[item].comment | words[item].fuzzy;
    }
    return mask;
}

// Returns the line of the site's first item that mentions the design's `name`, or 0.
static uint32_t find_mention(const Site *site, const SiteIndex *index, uint32_t name) {
    const IndexedSource *file = &index->files[site->file];
    for (uint32_t item = site->first_item; item <= site->last_item; item++) {
        const ItemTerms *terms = &file->content.item_terms[item];
        for (uint32_t i = terms->first_mention; i < terms[1].first_mention; i++) {
            if (file->name_ids[file->content.mentions[i].name] == name) {
                return file->content.items[item].first_line;
            }
        }
    }
    return 0;
}

// Returns the link through the rarest name, or NULL.
static json_t *find_link(const Site *sites, uint32_t rank, const SiteIndex *index) {
    const SiteFile *content = &index->files[sites[rank].file].content;
    const char *end = content->text + content->items[sites[rank].last_item].end;
    json_t *link = NULL;
    uint32_t min_item_count = MAX_LINK_ITEMS;
    for (TextToken token =
             text_read_token(content->text + content->items[sites[rank].first_item].start, end);
         token.start < end; token = text_read_token(token.end, end)) {
        Word word = {.start = token.start, .length = token.end - token.start};
        uint32_t name = site_index_find_term(index->name_ids, terms_hash_identifier(&word));
        if (name == SITE_INDEX_NOT_FOUND || word.length < 3) {
            continue;
        }
        uint32_t item_count = site_index_get_term(index->names, name)->item_count;
        for (uint32_t i = 0; i < MIN(rank, MAX_LINKED_SITES) && item_count < min_item_count; i++) {
            uint32_t line = find_mention(&sites[i], index, name);
            if (line > 0) {
                min_item_count = item_count;
                json_decref(link);
                link = json_pack("{s:s%, s:o, s:I}", "name", token.start,
                                 (size_t)(token.end - token.start), "file",
                                 json_make_string(index->files[sites[i].file].path), "line",
                                 (json_int_t)line);
            }
        }
    }
    return link;
}

void site_add_explanation(json_t *object, const Site *sites, uint32_t rank,
                          const SiteEvidence *evidence) {
    json_t *words = json_array();
    FOR_EACH_WORD(word, site_find_matched_words(&sites[rank], evidence)) {
        const FileStem *stem = &evidence->query->words[word].stem;
        g_autofree char *text = g_strndup(stem->text, stem->length);
        if (json_array_size(words) < MAX_WORDS) {
            json_array_append_new(words, json_make_string(text));
        }
    }
    json_object_set_new(object, "matches", words);
    json_t *link = find_link(sites, rank, evidence->index);
    if (link) {
        json_object_set_new(object, "shares", link);
    }
}
