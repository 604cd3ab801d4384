// A report's content in reading order, and its output formats. All strings are unescaped plain
// text.
#pragma once

#include "base/output_directory.h"
#include "reporting/table.h"

typedef enum {
    ITEM_SECTION,
    ITEM_PARAGRAPH,
    ITEM_TABLE,
    ITEM_FIGURE,
    ITEM_RAW_HTML
} DocumentItemKind;

typedef struct {
    DocumentItemKind kind;
    char *text;   // section title, paragraph or figure caption
    char *name;   // a figure's file name or a section's anchor
    char *markup; // SVG or HTML
    Table *table;
} DocumentItem;

typedef struct {
    GPtrArray *items;
    GHashTable *names;      // set of names in use
    bool includes_requests; // whether it may contain RTL, requests or their keywords
} Document;

Document *document_new(void);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

void document_add_section(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);
void document_add_paragraph(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);

// `name` is sanitized into a file name, with a numeric suffix if already in use. `document` owns
// the returned table, which the caller fills.
Table *document_add_table(Document *document, const char *name, const char *title);
// Takes ownership of `svg`, from plot.h. Consecutive figures are laid out side by side. `caption`
// may be NULL.
void document_add_figure(Document *document, const char *name, char *svg, const char *caption);
// Takes ownership of `html`, which must already be escaped. It appears only in the HTML output.
void document_add_raw_html(Document *document, char *html);

// Includes links to the figures only if `with_figures`.
void document_render_markdown(GString *out, const Document *document, bool with_figures);
void document_render_latex(GString *out, const Document *document); // inputs the other files
void document_render_html(GString *out, const Document *document);  // self-contained HTML

// Writes report.{md,tex,html}, tables/NAME.{csv,tex} and figures/NAME.{svg,pdf}. Removes stale
// files of a previous report, and fails rather than overwrite any other file.
Status document_write_files(const Document *document, const OutputDirectory *directory);
