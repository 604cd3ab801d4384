#include "datasets/shards/audit.h"

#include "base/csv.h"

#include <math.h>

// The reviewer's columns come first, so that they stay in view and keep their letters for
// spreadsheet formulas.
static const char csv_header[] =
    "\xef\xbb\xbf" // Excel needs the byte-order mark to read UTF-8
    "label_correct,behaviour_faithful,context_grounded,intention_supported,blocks_consistent,"
    "weight,confidence,id,commit,ip,message,label,rationale,context,intention,old_behaviour,"
    "new_behaviour,flags,blocks,notes\r\n";
static const char *const text_keys[] = {"label",     "rationale",     "context",
                                        "intention", "old_behaviour", "new_behaviour"};
constexpr double MIN_HIGH_CONFIDENCE = 0.85;

typedef enum { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH } ConfidenceLevel;

typedef struct {
    const Request *request;
    json_t *structured; // NULL if no LLM was used
    ConfidenceLevel level;
    uint64_t shuffle_key;
} AuditEntry;

static void audit_entry_clear(gpointer entry) {
    json_decref(((AuditEntry *)entry)->structured);
}

static char *join_flags(const json_t *structured) {
    GString *text = g_string_new(NULL);
    const json_t *flags = json_object_get(structured, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++) {
        const char *flag = json_string_value(json_array_get(flags, i));
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", flag ? flag : "");
    }
    return g_string_free(text, FALSE);
}

static ConfidenceLevel get_confidence_level(const json_t *structured) {
    g_autofree char *flags = join_flags(structured);
    double confidence = json_number_value(json_object_get(structured, "confidence"));
    return strstr(flags, FLAG_LOW_CONFIDENCE) ? CONFIDENCE_LOW
           : confidence < MIN_HIGH_CONFIDENCE ? CONFIDENCE_MEDIUM
                                              : CONFIDENCE_HIGH;
}

static int compare_entries(gconstpointer left, gconstpointer right) {
    const AuditEntry *a = left;
    const AuditEntry *b = right;
    int ip_order = strcmp(a->request->ip, b->request->ip);
    return a->level != b->level ? (int)a->level - (int)b->level
           : ip_order != 0 ? ip_order
                           : (a->shuffle_key > b->shuffle_key) - (a->shuffle_key < b->shuffle_key);
}

static void append_cell(GString *row, const char *text) {
    csv_append_text(row, text ? text : "");
    g_string_append_c(row, ',');
}

static Status print_row(FILE *stream, Dataset *dataset, const AuditEntry *entry, double weight) {
    const Request *request = entry->request;
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, dataset, request->snapshot, 0));
    g_autoptr(GString) blocks = g_string_new(NULL);
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        const Block *block = &design->blocks[request->relevant_blocks[i]];
        g_string_append_printf(blocks, "%s%s:%u-%u %s", i > 0 ? "\n" : "", block->file,
                               block->first_line, block->last_line, block_kind_names[block->kind]);
    }
    g_autoptr(GString) row = g_string_new(NULL);
    g_string_printf(row, ",,,,,%.6g,", weight);
    if (entry->structured) {
        g_string_append_printf(row, "%g",
                               json_number_value(json_object_get(entry->structured, "confidence")));
    }
    g_string_append_c(row, ',');
    append_cell(row, request->id);
    append_cell(row, request->commit);
    append_cell(row, request->ip);
    const char *message = json_string_value(json_object_get(entry->structured, "message"));
    append_cell(row, message ? message : request->text);
    for (size_t i = 0; i < G_N_ELEMENTS(text_keys); i++) {
        append_cell(row, json_string_value(json_object_get(entry->structured, text_keys[i])));
    }
    g_autofree char *flags = join_flags(entry->structured);
    append_cell(row, flags);
    append_cell(row, blocks->str);
    fprintf(stream, "%s\r\n", row->str);
    return STATUS_OK;
}

// Systematic sampling from a random start: each entry has the same probability, and each stratum is
// represented proportionally to within one entry.
static Status print_sample(FILE *stream, Dataset *dataset, const AuditEntry *entries,
                           uint32_t entry_count, uint32_t sample_size, Random *random) {
    uint32_t start = sample_size > 0 ? random_below(random, entry_count) : 0;
    for (uint64_t i = 0; i < sample_size; i++) {
        TRY(print_row(stream, dataset, &entries[(start + i * entry_count) / sample_size],
                      (double)entry_count / sample_size));
    }
    return STATUS_OK;
}

Status audit_export(FILE *stream, Dataset *dataset, Split split, uint32_t sample_size,
                    Random random) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    g_autoptr(GArray) population = g_array_new(FALSE, FALSE, sizeof(AuditEntry));
    g_array_set_clear_func(population, audit_entry_clear);
    uint32_t low_count = 0;
    for (uint32_t i = 0; i < summary->request_count; i++) {
        const Request *request = &summary->requests[i];
        if (split == SPLIT_COUNT || request->split == split) {
            json_t *structured = json_loads(request->structured, 0, NULL);
            AuditEntry entry = {request, structured, get_confidence_level(structured),
                                random_next(&random)};
            low_count += entry.level == CONFIDENCE_LOW;
            g_array_append_val(population, entry);
        }
    }
    fputs(csv_header, stream);
    if (population->len == 0) {
        return STATUS_OK;
    }
    g_array_sort(population, compare_entries);
    sample_size = MIN(sample_size, population->len);
    uint32_t low_sample_size = MIN(
        low_count, (uint32_t)ceil(2.0 * sample_size * low_count / (population->len + low_count)));
    const AuditEntry *entries = (const AuditEntry *)population->data;
    TRY(print_sample(stream, dataset, entries, low_count, low_sample_size, &random));
    return print_sample(stream, dataset, entries + low_count, population->len - low_count,
                        sample_size - low_sample_size, &random);
}
