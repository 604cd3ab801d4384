// Builds a Document and renders it as Markdown, LaTeX and HTML.
#include "reporting/document.h"

#include "reporting/assets.h"
#include "reporting/markup.h"
#include "reporting/svg.h"

#include <string.h>

#define TITLE "rtlens report"

static void item_free(void *pointer) {
    DocumentItem *item = pointer;
    g_free(item->text);
    g_free(item->name);
    g_free(item->markup);
    g_clear_pointer(&item->table, table_free);
    g_free(item);
}

Document *document_new(void) {
    Document document = {.items = g_ptr_array_new_with_free_func(item_free),
                         .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&document, sizeof document);
}

void document_free(Document *document) {
    g_ptr_array_unref(document->items);
    g_hash_table_unref(document->names);
    g_free(document);
}

// Returns `requested_name` as a slug that is unique within `scope`: lowercase alphanumeric words
// joined by hyphens. The caller frees it.
static char *make_unique_name(Document *document, const char *scope, const char *requested_name) {
    enum { MAX_NAME_LENGTH = 80 };
    g_autoptr(GString) slug = g_string_new(NULL);
    for (const char *c = requested_name; *c && slug->len < MAX_NAME_LENGTH; c++) {
        if (g_ascii_isalnum(*c)) {
            g_string_append(slug, slug->len && !g_ascii_isalnum(c[-1]) ? "-" : "");
            g_string_append_c(slug, g_ascii_tolower(*c));
        }
    }
    g_string_append(slug, slug->len ? "" : scope);
    char *name = g_strdup(slug->str);
    for (int suffix = 2; !g_hash_table_add(document->names, g_strconcat(scope, "/", name, NULL));
         suffix++) {
        g_free(name);
        name = g_strdup_printf("%s-%d", slug->str, suffix);
    }
    return name;
}

static void add_item(Document *document, DocumentItem item) {
    g_ptr_array_add(document->items, g_memdup2(&item, sizeof item));
}

void document_add_section(Document *document, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *title = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_item(document, (DocumentItem){ITEM_SECTION, title,
                                      .name = make_unique_name(document, "section", title)});
}

void document_add_paragraph(Document *document, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_item(document, (DocumentItem){ITEM_PARAGRAPH, .text = g_strdup_vprintf(format, arguments)});
    va_end(arguments);
}

Table *document_add_table(Document *document, const char *name, const char *title) {
    g_autofree char *unique_name = make_unique_name(document, "table", name);
    Table *table = table_new(unique_name, title);
    add_item(document, (DocumentItem){ITEM_TABLE, .table = table});
    return table;
}

void document_add_figure(Document *document, const char *name, char *svg, const char *caption) {
    add_item(document, (DocumentItem){ITEM_FIGURE, g_strdup(caption),
                                      make_unique_name(document, "figure", name), svg, NULL});
}

void document_add_raw_html(Document *document, char *html) {
    add_item(document, (DocumentItem){ITEM_RAW_HTML, .markup = html});
}

static void append_wrapped(GString *out, const char *prefix, const char *text, const char *suffix,
                           void (*escape)(GString *, const char *)) {
    if (text) {
        g_string_append(out, prefix);
        escape(out, text);
        g_string_append(out, suffix);
    }
}

// Returns whether the section at `index` contains an item whose kind is in `kind_mask`.
static bool section_has_content(const Document *document, guint index, unsigned kind_mask) {
    for (guint i = index + 1; i < document->items->len; i++) {
        DocumentItemKind kind = ((const DocumentItem *)document->items->pdata[i])->kind;
        if (kind == ITEM_SECTION || kind_mask >> kind & 1U) {
            return kind != ITEM_SECTION;
        }
    }
    return false;
}

// Omits sections with no item in `kind_mask`, since their text would refer to missing tables or
// figures.
static GPtrArray *filter_visible_items(const Document *document, unsigned kind_mask) {
    GPtrArray *visible_items = g_ptr_array_new();
    bool is_visible = true;
    for (guint i = 0; i < document->items->len; i++) {
        DocumentItem *item = document->items->pdata[i];
        is_visible =
            item->kind == ITEM_SECTION ? section_has_content(document, i, kind_mask) : is_visible;
        if (is_visible && (item->kind <= ITEM_PARAGRAPH || kind_mask >> item->kind & 1U)) {
            g_ptr_array_add(visible_items, item);
        }
    }
    return visible_items;
}

void document_render_markdown(GString *out, const Document *document, bool with_figures) {
    g_autoptr(GPtrArray) items =
        filter_visible_items(document, 1U << ITEM_TABLE | (with_figures ? 1U << ITEM_FIGURE : 0));
    g_string_append(out, "# " TITLE "\n");
    for (guint i = 0; i < items->len; i++) {
        const DocumentItem *item = items->pdata[i];
        if (item->kind == ITEM_TABLE) {
            g_string_append_c(out, '\n');
            table_render_markdown(out, item->table);
        } else if (item->kind == ITEM_FIGURE) {
            g_string_append_printf(out, "\n![%s](figures/%s.svg)\n", item->name, item->name);
        }
        append_wrapped(out, item->kind == ITEM_SECTION ? "\n## " : "\n", item->text, "\n",
                       markup_escape_markdown);
    }
}

void document_render_latex(GString *out, const Document *document) {
    g_autoptr(GPtrArray) items =
        filter_visible_items(document, 1U << ITEM_TABLE | 1U << ITEM_FIGURE);
    g_string_append(out, "\\documentclass{article}\n"
                         "\\usepackage[margin=2cm]{geometry}\n"
                         "\\usepackage{booktabs,float,graphicx}\n"
                         "\\usepackage[labelformat=empty,font=bf]{caption}\n"
                         "\\floatplacement{table}{H}\n"
                         "\\begin{document}\n");
    for (guint i = 0; i < items->len; i++) {
        const DocumentItem *item = items->pdata[i];
        if (item->kind == ITEM_TABLE) {
            g_string_append_printf(out, "\\input{tables/%s}\n", item->table->name);
        } else if (item->kind == ITEM_SECTION) {
            append_wrapped(out, "\n\\section*{", item->text, "}\n", markup_escape_latex);
        } else {
            if (item->kind == ITEM_FIGURE) {
                g_string_append_printf(
                    out,
                    "\n\\begin{center}\\includegraphics[width=%.2f\\linewidth,height=0."
                    "8\\textheight,keepaspectratio]{figures/%s.pdf}\\end{center}\n",
                    MIN(0.7 * svg_parse_width(item->markup) / SVG_WIDTH, 1), item->name);
            }
            append_wrapped(out, "\n", item->text, "\n\n", markup_escape_latex);
        }
    }
    g_string_append(out, "\\end{document}\n");
}

static void append_html_item(GString *out, const DocumentItem *item) {
    if (item->kind == ITEM_SECTION) {
        g_string_append_printf(out, "<h2 id=\"section_%s\">", item->name);
        append_wrapped(out, "", item->text, "</h2>\n", markup_escape_xml);
    } else if (item->kind == ITEM_PARAGRAPH) {
        append_wrapped(out, "<p>", item->text, "</p>\n", markup_escape_xml);
    } else if (item->kind == ITEM_TABLE) {
        table_render_html(out, item->table);
    } else if (item->kind == ITEM_FIGURE) {
        int width = svg_parse_width(item->markup);
        g_string_append_printf(out, "<figure%s style=\"--width:%d\"><div class=\"scroll\">%s</div>",
                               width > SVG_WIDTH * 4 / 3 ? " class=\"wide\"" : "", width,
                               item->markup);
        append_wrapped(out, "<figcaption>", item->text, "</figcaption>", markup_escape_xml);
        g_string_append(out, "</figure>\n");
    } else {
        g_string_append(out, item->markup);
    }
}

// The Content Security Policy blocks all fetches and allows only the embedded script.
static void append_html_head(GString *out) {
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)asset_script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *hash = g_base64_encode(digest, size);
    g_string_append_printf(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
        "<title>" TITLE "</title>\n<style>\n%s</style>\n</head>\n",
        hash, asset_style);
}

void document_render_html(GString *out, const Document *document) {
    append_html_head(out);
    g_string_append(out, "<body>\n<nav><h1>" TITLE "</h1>\n");
    for (guint i = 0; i < document->items->len; i++) {
        const DocumentItem *item = document->items->pdata[i];
        if (item->kind == ITEM_SECTION) {
            g_string_append_printf(out, "<a href=\"#section_%s\">", item->name);
            append_wrapped(out, "", item->text, "</a>\n", markup_escape_xml);
        }
    }
    g_string_append(out, "</nav>\n<main>\n");
    bool in_figure_group = false;
    for (guint i = 0; i < document->items->len; i++) {
        const DocumentItem *item = document->items->pdata[i];
        if (in_figure_group != (item->kind == ITEM_FIGURE)) {
            in_figure_group = !in_figure_group;
            g_string_append(out, in_figure_group ? "<div class=\"figures\">\n" : "</div>\n");
        }
        append_html_item(out, item);
    }
    g_string_append_printf(out, "%s</main>\n<script>%s</script>\n</body>\n</html>\n",
                           in_figure_group ? "</div>\n" : "", asset_script);
}
