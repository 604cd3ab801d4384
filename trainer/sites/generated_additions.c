#include "trainer/sites/generated_additions.h"

#include "rtl/design/text_scanner.h"

enum { MAX_DRAWS = 50, MAX_MENTIONS = 12 };

// Returns the noun for a new entry of this kind, or NULL if the kind is not an entry of a list.
static const char *get_entry_noun(ItemKind kind) {
    static const char *const nouns[ITEM_KIND_COUNT] = {[ITEM_INPUT] = "input",
                                                       [ITEM_OUTPUT] = "output",
                                                       [ITEM_PARAMETER] = "parameter",
                                                       [ITEM_DECLARATION] = "signal",
                                                       [ITEM_ENUM_MEMBER] = "",
                                                       [ITEM_FIELD] = "field",
                                                       [ITEM_DEFINE] = "",
                                                       [ITEM_ASSIGN] = "signal",
                                                       [ITEM_BLOCKING] = "",
                                                       [ITEM_NONBLOCKING] = "register",
                                                       [ITEM_CASE_ITEM] = "",
                                                       [ITEM_CONNECTION] = "port"};
    return nouns[kind];
}

static bool is_deletable(const SiteFile *content, uint32_t item) {
    const ItemTerms *terms = &content->item_terms[item];
    bool has_children =
        item + 1 < content->sizes.item_count && content->items[item + 1].parent == item;
    return item > 0 && get_entry_noun(content->items[item].kind) && !has_children &&
           !(content->items[item].flags & ITEM_IS_FRAGMENT) &&
           terms->first_mention < terms[1].first_mention;
}

static bool mentions_name(const IndexedSource *file, uint32_t item, uint32_t name) {
    const ItemTerms *terms = &file->content.item_terms[item];
    for (uint32_t i = terms->first_mention; i < terms[1].first_mention; i++) {
        if (file->name_ids[file->content.mentions[i].name] == name) {
            return true;
        }
    }
    return false;
}

// Returns the file's content without the entries that mention `name`, and appends their hunks.
// Returns NULL if another kind of item mentions it.
static GBytes *delete_name(GArray *hunks, const SiteIndex *index, uint32_t file_index,
                           uint32_t name) {
    const IndexedSource *file = &index->files[file_index];
    const SiteFile *content = &file->content;
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t copied_end = 0;
    uint32_t deleted_line_count = 0;
    for (uint32_t i = 0; i < content->sizes.item_count; i++) {
        const Item *item = &content->items[i];
        if (!mentions_name(file, i, name)) {
            continue;
        }
        if (!is_deletable(content, i)) {
            return NULL;
        }
        uint32_t line = item[-1].last_line - deleted_line_count;
        if (copied_end != item[-1].end) { // otherwise it continues the previous hunk
            g_array_append_vals(hunks, &(Hunk){file_index, line, line + 1, 1, HUNK_INSERT}, 1);
        }
        g_string_append_len(text, content->text + copied_end, item[-1].end - copied_end);
        copied_end = item->end;
        deleted_line_count += item->last_line - item[-1].last_line;
    }
    if (deleted_line_count == 0) {
        return g_bytes_ref(file->bytes);
    }
    g_string_append(text, content->text + copied_end);
    return site_file_build(text->str, text->len);
}

// Returns the index without `name`, or NULL if that cannot be deleted.
static SiteIndex *make_index_without(GArray *hunks, const SiteIndex *index, uint32_t name) {
    g_autofree const char **paths = g_new(const char *, index->file_count);
    g_autoptr(GPtrArray) contents = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    hunks->len = 0;
    for (uint32_t file = 0; file < index->file_count; file++) {
        paths[file] = index->files[file].path;
        g_ptr_array_add(contents, delete_name(hunks, index, file, name));
        if (!contents->pdata[file]) {
            return NULL;
        }
    }
    return site_index_new(paths, (GBytes *const *)contents->pdata, contents->len);
}

// The name is spelled as in the code, or as separate words.
static char *make_request_text(const SiteFile *content, const Item *item, uint64_t name_hash,
                               Random *random) {
    static const char *const verbs[] = {"Add",       "Add a",     "Add a new",      "Add missing",
                                        "Introduce", "Implement", "Add support for"};
    const char *end = content->text + item->end;
    TextToken token = text_read_token(content->text + item->start, end);
    Word word = {0};
    for (; token.start < end; token = text_read_token(token.end, end)) {
        const char *start = token.start + (*token.start == '`');
        word = (Word){.start = start, .length = token.end - start};
        if (terms_hash_identifier(&word) == name_hash) {
            break;
        }
    }
    g_autofree char *name = g_strndup(word.start, word.length);
    const char *verb = verbs[random_below(random, G_N_ELEMENTS(verbs))];
    const char *noun = random_below(random, 2) ? get_entry_noun(item->kind) : "";
    return g_strjoin(" ", verb, random_below(random, 2) ? name : g_strdelimit(name, "_", ' '), noun,
                     NULL);
}

Status generated_addition_visit(const SiteRequest *source, Random *random, SiteRequestVisitor visit,
                                void *state) {
    const SiteIndex *index = source->index;
    g_autoptr(GArray) hunks = g_array_new(FALSE, FALSE, sizeof(Hunk));
    for (int draw = 0; draw < MAX_DRAWS && index->item_count > 0; draw++) {
        uint32_t item = random_below(random, index->item_count);
        const IndexedSource *file = &index->files[site_index_find_item_file(index, item)];
        item -= file->first_item;
        if (!is_deletable(&file->content, item)) {
            continue;
        }
        Mention mention = file->content.mentions[file->content.item_terms[item].first_mention];
        const FileName *name = &file->content.names[mention.name];
        uint32_t id = file->name_ids[mention.name];
        bool is_compound = name[1].first_stem - name->first_stem > 1;
        g_autoptr(SiteIndex) reduced =
            is_compound && site_index_get_term(index->names, id)->item_count <= MAX_MENTIONS
                ? make_index_without(hunks, index, id)
                : NULL;
        if (reduced) {
            g_autofree char *text =
                make_request_text(&file->content, &file->content.items[item], name->hash, random);
            Request request = {
                .text = text, .hunks = (Hunk *)hunks->data, .hunk_count = hunks->len};
            return visit(state, &(SiteRequest){source->project, &request, reduced});
        }
    }
    return STATUS_OK;
}
