#include "inference/request.h"

#include "datasets/mining/message.h"
#include "models/locator/citation_bonus.h"

#include <string.h>

enum { MAX_REQUEST_BYTES = 1 << 20, MAX_CITATIONS = 256, MAX_CITED_ITEMS = 1024 };

#define RTL_PATH "(?<![\\w./+-])([\\w./+-]{1,1024}\\.s?vh?)"
#define NUMBER "(\\d{1,9})\\b"

// The path and line formats of compilers, simulators, code hosts and prose.
static const char citation_pattern[] =
    RTL_PATH "(?::|\\(|(?:\\?plain=1)?#L|\",\\h?|,|[\"'`]?,?\\h(?:at\\h)?[Ll]ines?:?\\h)" NUMBER
             "(?:-L?" NUMBER ")?";

// A line of only these words is an issue template's heading or a greeting, and must not be taken as
// the subject.
#define BOILERPLATE_WORD                                                                           \
    "(?:actual|additional|all|behaviou?r|bug|context|current|describe|description|details|"        \
    "environment|expected|hello|hi|how|information|issue|my|observed|problem|report|reproduce|"    \
    "reproduction|steps|summary|team|the|to)"

// substitutions[0] is applied before citations are extracted.
static const struct {
    const char *pattern, *replacement;
} substitutions[] = {
    {"<!--(?:[^<-]++|-(?!->)|<(?!!--))*+-->", ""},
    {"\\bhttps?://(?:[^\\s/]*+/){1,64}([\\w+-]++\\.s?vh?)\\b[^\\s)>]*+", "\\1"},
    {"(?im)^[#*\\h]*+(?:" BOILERPLATE_WORD "\\b[*,:!?\\h]*+){1,6}\\r?$", ""},
};

struct RequestParser {
    GRegex *citation, *file_name;
    GRegex *substitutions[G_N_ELEMENTS(substitutions)];
    MessageRules *rules;
};

RequestParser *request_parser_new(void) {
    RequestParser *parser = g_new0(RequestParser, 1);
    parser->citation = g_regex_new(citation_pattern, G_REGEX_RAW, 0, NULL);
    parser->file_name = g_regex_new(RTL_PATH "\\b", G_REGEX_RAW, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(substitutions); i++) {
        parser->substitutions[i] =
            g_regex_new(substitutions[i].pattern, G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    }
    Status status = message_rules_new(&parser->rules, (char *[]){NULL});
    g_assert(status == STATUS_OK); // only a chore pattern can be invalid, and there are none
    return parser;
}

void request_parser_free(RequestParser *parser) {
    g_regex_unref(parser->citation);
    g_regex_unref(parser->file_name);
    for (size_t i = 0; i < G_N_ELEMENTS(substitutions); i++) {
        g_regex_unref(parser->substitutions[i]);
    }
    message_rules_free(parser->rules);
    g_free(parser);
}

static void citation_clear(gpointer citation) {
    g_free(((Citation *)citation)->path);
}

static uint32_t fetch_number(const GMatchInfo *match, int group) {
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? (uint32_t)g_ascii_strtoull(digits, NULL, 10) : 0;
}

static GArray *find_citations(const GRegex *pattern, const char *text) {
    GArray *citations = g_array_new(FALSE, FALSE, sizeof(Citation));
    g_array_set_clear_func(citations, citation_clear);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, text, 0, &match);
         g_match_info_matches(match) && citations->len < MAX_CITATIONS;
         g_match_info_next(match, NULL)) {
        uint32_t first = fetch_number(match, 2);
        uint32_t last = fetch_number(match, 3);
        Citation citation = {g_match_info_fetch(match, 1), first, MAX(first, last)};
        g_array_append_val(citations, citation);
    }
    return citations;
}

static void apply_substitution(char **text, const RequestParser *parser, size_t index) {
    g_autofree char *substituted = g_regex_replace(parser->substitutions[index], *text, -1, 0,
                                                   substitutions[index].replacement, 0, NULL);
    g_set_str(text, substituted ? substituted : *text);
}

Status request_parse(ParsedRequest *out, const RequestParser *parser, const char *request) {
    if (request[strspn(request, " \t\r\n")] == '\0') {
        return error_input("the request is empty");
    }
    if (strlen(request) > MAX_REQUEST_BYTES) {
        return error_input("the request has %zu bytes; the limit is 1 MiB", strlen(request));
    }
    g_autofree char *text = g_strdup(request);
    apply_substitution(&text, parser, 0);
    out->citations = find_citations(parser->citation, text);
    out->file_names = find_citations(parser->file_name, text);
    for (size_t i = 1; i < G_N_ELEMENTS(substitutions); i++) {
        apply_substitution(&text, parser, i);
    }
    g_autofree char *cleaned = message_clean(parser->rules, text, NULL);
    g_autofree char *valid_text =
        *cleaned ? g_steal_pointer(&cleaned) : g_utf8_make_valid(request, -1);
    out->text = g_utf8_normalize(valid_text, -1, G_NORMALIZE_NFC);
    return STATUS_OK;
}

void parsed_request_clear(ParsedRequest *request) {
    g_clear_pointer(&request->text, g_free);
    g_clear_pointer(&request->file_names, g_array_unref);
    g_clear_pointer(&request->citations, g_array_unref);
}

int citation_match_path(const Citation *citation, const char *path) {
    const char *first = path;
    const char *second = citation->path;
    const char *a = first + strlen(first);
    const char *b = second + strlen(second);
    int count = 0;
    for (; a > first && b > second && a[-1] == b[-1]; a--, b--) {
        count += a[-1] == '/';
    }
    return count + ((a == first || a[-1] == '/') && (b == second || b[-1] == '/'));
}

static void mark_cited_blocks(float *marks, const Design *design, const Citation *citation) {
    int max_common_count = 1;
    for (uint32_t i = 0; i < design->block_count; i++) {
        int common_count = citation_match_path(citation, design->blocks[i].file);
        max_common_count = MAX(max_common_count, common_count);
    }
    for (uint32_t i = 0; i < design->block_count; i++) {
        const Block *block = &design->blocks[i];
        if (block->first_line <= citation->last_line && citation->first_line <= block->last_line &&
            citation_match_path(citation, block->file) == max_common_count) {
            marks[i] = 1;
        }
    }
}

float *request_compute_citation_bonuses(const ParsedRequest *request, const Design *design) {
    g_autofree float *bonuses = g_new0(float, design->block_count);
    for (guint i = 0; i < request->citations->len; i++) {
        mark_cited_blocks(bonuses, design, &g_array_index(request->citations, Citation, i));
    }
    float cited_count = 0;
    for (uint32_t i = 0; i < design->block_count; i++) {
        cited_count += bonuses[i];
    }
    if (cited_count == 0) {
        return NULL;
    }
    for (uint32_t i = 0; i < design->block_count; i++) {
        bonuses[i] *= citation_compute_bonus(cited_count);
    }
    return g_steal_pointer(&bonuses);
}

static void mark_cited_items(bool *marks, const SiteIndex *index, const Citation *citation) {
    const IndexedSource *end = index->files + index->file_count;
    int max_common_count = 1;
    for (const IndexedSource *file = index->files; file < end; file++) {
        max_common_count = MAX(max_common_count, citation_match_path(citation, file->path));
    }
    for (const IndexedSource *file = index->files; file < end; file++) {
        if (citation_match_path(citation, file->path) != max_common_count) {
            continue;
        }
        const SiteFile *content = &file->content;
        for (uint32_t i = site_file_count_items_before(content, citation->first_line);
             i < content->sizes.item_count && content->items[i].first_line <= citation->last_line;
             i++) {
            marks[file->first_item + i] = true;
        }
    }
}

GArray *request_find_cited_items(const ParsedRequest *request, const SiteIndex *index) {
    g_autofree bool *marks = g_new0(bool, index->item_count);
    for (guint i = 0; i < request->citations->len; i++) {
        mark_cited_items(marks, index, &g_array_index(request->citations, Citation, i));
    }
    GArray *items = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t item = 0; item < index->item_count && items->len < MAX_CITED_ITEMS; item++) {
        if (marks[item]) {
            g_array_append_val(items, item);
        }
    }
    return items;
}
