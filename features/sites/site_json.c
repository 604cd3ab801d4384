#include "features/sites/site_json.h"

#include "base/bom.h"

enum { MAX_LINE_BYTES = 1000 };

// Returns the start of the line that is `line_count` lines above the one that `cursor` is in.
static const char *find_line_start(const char *text, const char *cursor, uint32_t line_count) {
    while (cursor > text && (cursor[-1] != '\n' || line_count-- > 0)) {
        cursor--;
    }
    return cursor == text ? text + bom_get_length(text) : cursor;
}

static json_t *make_line(const char *start) {
    g_autofree char *line = g_strndup(start, MIN(strcspn(start, "\n"), MAX_LINE_BYTES));
    return json_make_string(g_strchomp(line));
}

json_t *site_to_json(const Site *site, const SiteIndex *index) {
    const IndexedSource *file = &index->files[site->file];
    const char *text = file->content.text;
    const Item *items = file->content.items;
    const Item *first = &items[site->first_item];
    json_t *lines = json_array();
    const char *cursor =
        find_line_start(text, text + first->start, first->first_line - site->first_line);
    for (uint32_t line = site->first_line; line <= site->last_line; line++) {
        json_array_append_new(lines, make_line(cursor));
        cursor = strchrnul(cursor, '\n');
        cursor += *cursor == '\n';
    }
    json_t *object =
        json_pack("{s:o, s:I, s:I, s:s, s:o*, s:o, s:s, s:o}", "file", json_make_string(file->path),
                  "first_line", (json_int_t)site->first_line, "last_line",
                  (json_int_t)site->last_line, "action", site->is_insertion ? "insert" : "edit",
                  "insert_after", site->is_insertion ? json_integer(site->insert_after) : NULL,
                  "score", json_make_number(site->score), "kind",
                  item_kind_names[items[site->main_item].kind], "code", lines);
    uint32_t parent = items[site->main_item].parent;
    while (parent != ITEM_NO_PARENT && parent >= site->first_item) {
        parent = items[parent].parent;
    }
    if (parent != ITEM_NO_PARENT) {
        json_object_set_new(object, "within",
                            json_pack("{s:I, s:o}", "line", (json_int_t)items[parent].first_line,
                                      "text", make_line(text + items[parent].start)));
    }
    return object;
}
