#include "inference/diff_sites.h"

#include "features/sites/site_json.h"
#include "models/locator/diff_ranker.h"
#include "rtl/design/text_scanner.h"
#include "rtl/source/sources.h"

enum { MAX_MATCH_COUNT = 6 };

char *diff_sites_list_files(const Diff *diff) {
    GString *text = g_string_new("Change");
    const char *previous = NULL;
    for (guint i = 0; i < diff->hunks->len; i++) {
        const char *path = g_array_index(diff->hunks, DiffHunk, i).paths[DIFF_NEW];
        if (path != previous && source_is_rtl(path)) {
            g_string_append_printf(text, " %s", path);
        }
        previous = path;
    }
    return g_string_free(text, FALSE);
}

// Returns the identifiers of `site` that are among `changed_names`.
static json_t *list_matches(const Site *site, const SiteIndex *index, GHashTable *changed_names) {
    const SiteFile *file = &index->files[site->file].content;
    const char *end = file->text + file->items[site->last_item].end;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    json_t *matches = json_array();
    for (TextToken token = text_read_token(file->text + file->items[site->first_item].start, end);
         token.start < end && json_array_size(matches) < MAX_MATCH_COUNT;
         token = text_read_token(token.end, end)) {
        Word word = {.start = token.start + (*token.start == '`')};
        word.length = token.end - word.start;
        void *hash = word.length ? GSIZE_TO_POINTER(terms_hash_identifier(&word)) : NULL;
        if (g_hash_table_contains(changed_names, hash) && g_hash_table_add(listed, hash)) {
            g_autofree char *name = g_strndup(word.start, word.length);
            json_array_append_new(matches, json_make_string(name));
        }
    }
    return matches;
}

static json_t *list_sites(const GArray *changed_files, const SiteIndex *index,
                          GHashTable *template_paths, int top_k) {
    DiffWeights weights = diff_ranker_get_builtin_weights();
    g_autoptr(GArray) sites = diff_ranker_rank_sites(&weights, index, changed_files,
                                                     top_k ? (uint32_t)top_k : UINT32_MAX);
    g_autoptr(GHashTable) changed_names = diff_collect_names(changed_files);
    json_t *list = json_array();
    for (guint i = 0; i < sites->len; i++) {
        const Site *site = &g_array_index(sites, Site, i);
        json_t *object = site_to_json(site, index);
        const char *template_path =
            g_hash_table_lookup(template_paths, index->files[site->file].path);
        json_object_update_new(object,
                               json_pack("{s:o*, s:o}", "template",
                                         template_path ? json_make_string(template_path) : NULL,
                                         "matches", list_matches(site, index, changed_names)));
        json_array_append_new(list, object);
    }
    return list;
}

Status diff_sites_add_json(json_t *result, const Diff *diff, const SiteIndex *index,
                           GHashTable *template_paths, const Unread *design_gaps, int top_k) {
    g_autoptr(GArray) changed_files = NULL;
    g_autoptr(GPtrArray) skipped_paths = g_ptr_array_new();
    TRY(diff_find_changes(&changed_files, skipped_paths, diff, index));
    guint change_count = 0;
    for (guint i = 0; i < changed_files->len; i++) {
        change_count += g_array_index(changed_files, ChangedFile, i).changes->len;
    }
    if (change_count == 0) {
        return error_input("the diff changes no code in the %u design files", index->file_count);
    }
    g_auto(Unread) unread = {0};
    for (guint i = 0; i < skipped_paths->len; i++) {
        if (source_is_rtl(skipped_paths->pdata[i])) {
            unread_add(&unread, (UnreadEntry){UNREAD_FILE, .file = skipped_paths->pdata[i]},
                       "the diff changes this file, which is not among the design's");
        }
    }
    unread_sort(&unread);
    unread_log_summary(&unread);
    unread_add_all(&unread, design_gaps);
    unread_sort(&unread);
    json_object_update_new(result,
                           json_pack("{s:o, s:[], s:o}", "sites",
                                     list_sites(changed_files, index, template_paths, top_k),
                                     "results", "unread", unread_to_json(&unread)));
    return STATUS_OK;
}
