// Writes a document's files.
#include "base/file.h"
#include "reporting/document.h"
#include "reporting/pdf.h"

typedef struct {
    GPtrArray *names;
    GPtrArray *contents; // of GString
} OutputFiles;

static void content_free(void *content) {
    g_string_free(content, TRUE);
}

static void output_files_clear(OutputFiles *files) {
    g_ptr_array_unref(files->names);
    g_ptr_array_unref(files->contents);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OutputFiles, output_files_clear)

static GString *add_file(OutputFiles *files, const char *prefix, const char *name,
                         const char *suffix) {
    GString *content = g_string_new(NULL);
    g_ptr_array_add(files->names, g_strconcat(prefix, name, suffix, NULL));
    g_ptr_array_add(files->contents, content);
    return content;
}

static Status render_files(OutputFiles *files, const Document *document) {
    for (guint i = 0; i < document->items->len; i++) {
        const DocumentItem *item = document->items->pdata[i];
        if (item->kind == ITEM_TABLE) {
            table_render_csv(add_file(files, "tables/", item->table->name, ".csv"), item->table);
            table_render_latex(add_file(files, "tables/", item->table->name, ".tex"), item->table);
        } else if (item->kind == ITEM_FIGURE) {
            g_string_append(add_file(files, "figures/", item->name, ".svg"), item->markup);
            TRY(pdf_convert_svg(add_file(files, "figures/", item->name, ".pdf"), item->markup));
        }
    }
    document_render_markdown(add_file(files, "", "report", ".md"), document, true);
    document_render_latex(add_file(files, "", "report", ".tex"), document);
    document_render_html(add_file(files, "", "report", ".html"), document);
    return STATUS_OK;
}

static Status write_file(const char *directory, const char *name, const GString *content) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *parent_directory = g_path_get_dirname(path);
    TRY(file_make_directory(parent_directory));
    return file_write(path, content->str, content->len);
}

Status document_write_files(const Document *document, const OutputDirectory *directory) {
    g_auto(OutputFiles) files = {g_ptr_array_new_null_terminated(0, g_free, TRUE),
                                 g_ptr_array_new_with_free_func(content_free)};
    TRY(render_files(&files, document));
    TRY(output_directory_claim_files(directory, "report", (const char *const *)files.names->pdata,
                                     "^(tables|figures)/[a-z0-9-]+\\.(csv|tex|svg|pdf)$"));
    for (guint i = 0; i < files.names->len; i++) {
        TRY(write_file(directory->path, files.names->pdata[i], files.contents->pdata[i]));
    }
    return STATUS_OK;
}
