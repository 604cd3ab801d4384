#include "trainer/sites/wordings.h"

const char *const wording_names[] = {"whole", "subject", "symptom", "noisy", "unrelated", NULL};

enum { MAX_LOG_LINES = 24, MAX_QUOTED_BYTES = 60 };

// Returns the text of a random request of `project` in `split`, or NULL if the draw is in another.
static const char *draw_text(const Project *project, Split split, Random *random) {
    const DatasetSummary *summary = dataset_get_summary(project->dataset);
    const Request *request = summary->request_count
                                 ? &summary->requests[random_below(random, summary->request_count)]
                                 : NULL;
    return request && request->split <= split ? request->text : NULL;
}

// Appends lines in the formats of common tools, which quote random lines of the design.
static void append_log(GString *text, const SiteIndex *index, Random *random) {
    static const char *const prefixes[] = {"UVM_INFO @ 1200 ns:", "%Warning-WIDTH:",
                                           "WARNING: [Synth 8-3331]", "# 00001f80 00a00513", ""};
    const char *prefix = prefixes[random_below(random, G_N_ELEMENTS(prefixes))];
    for (uint32_t count = 2 + random_below(random, MAX_LOG_LINES); count > 0; count--) {
        uint32_t item_index = random_below(random, index->item_count);
        const IndexedSource *file = &index->files[site_index_find_item_file(index, item_index)];
        const char *code =
            file->content.text + file->content.items[item_index - file->first_item].start;
        g_string_append_printf(text, "\n%s %s %.*s", prefix, basename(file->path),
                               (int)MIN(strcspn(code, "\n"), MAX_QUOTED_BYTES), code);
        count = *prefix ? count : MIN(count, 3); // pasted code that is beside the point
    }
}

char *wording_make_text(Wording wording, const SiteCorpus *corpus, const SiteRequest *request,
                        Random *random) {
    Split split = request->request->split;
    if (wording == WORDING_UNRELATED) {
        const Project *project = &corpus->projects[random_below(random, corpus->count)];
        return project == request->project ? NULL : g_strdup(draw_text(project, split, random));
    }
    if (wording != WORDING_NOISY) {
        return query_variant_extract(request->request->text, (QueryVariant)wording);
    }
    GString *text = g_string_new(request->request->text);
    const char *other = draw_text(request->project, split, random);
    g_autofree char *body = other ? query_variant_extract(other, QUERY_VARIANT_SYMPTOM) : NULL;
    g_string_append_printf(text, "\n\n%s\n", body ? body : "");
    if (request->index->item_count > 0) {
        append_log(text, request->index, random);
    }
    return g_string_free(text, FALSE);
}

Random wording_fork_random(Random parent, const Request *request) {
    return random_fork(parent, g_str_hash(request->id));
}
