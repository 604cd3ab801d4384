// The paper's Tables 1, 5, 7 and 8, from a dataset's statistics.json.
#include "reporting/published.h"

static const json_t *get_ips(const PaperContext *paper) {
    return json_object_get(paper->statistics, "ips");
}

// Returns the number at the dotted path `key` for each IP whose `filter_key` value is positive.
static GArray *collect_ip_values(const PaperContext *paper, const char *key,
                                 const char *filter_key) {
    GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
    g_auto(GStrv) keys = g_strsplit(key, ".", -1);
    for (size_t i = 0; i < json_array_size(get_ips(paper)); i++) {
        const json_t *ip = json_array_get(get_ips(paper), i);
        double value = report_get_number_at(ip, (const char *const *)keys);
        if (report_get_number(ip, filter_key) > 0 && isfinite(value)) {
            g_array_append_val(values, value);
        }
    }
    return values;
}

// A statistic is one of these codes, or a quantile in [0, 1].
constexpr double STAT_COUNT = -1;
constexpr double STAT_MEAN = -2;
constexpr double STAT_TOTAL = -3;

// Adds our row with `count` `statistics` of `values`, then the paper's row if `published_values` is
// not NULL.
static void add_statistics_rows(Table *table, const char *label, const GArray *values,
                                const double *statistics, guint count, int decimals,
                                const YamlTree *published_values) {
    const double *data = (const double *)values->data;
    double mean = statistics_compute_mean(data, values->len).value;
    published_start_row(table, label, ROW_PLAIN);
    for (guint i = 0; values->len && i < count; i++) {
        double statistic = statistics[i];
        table_add_number(table,
                         statistic == STAT_COUNT  ? values->len
                         : statistic == STAT_MEAN ? mean
                         : statistic == STAT_TOTAL
                             ? mean * values->len
                             : statistics_compute_quantile(data, values->len, statistic),
                         statistic == STAT_COUNT ? 0 : decimals);
    }
    if (values->len == 0) {
        table_mark_not_run(table);
    }
    if (published_values) {
        published_start_row(table, label, ROW_PUBLISHED);
        published_add_values(table, published_values, count);
    }
}

static void add_splits_table(const PaperContext *paper) {
    static const char *const keys[] = {"requests", "pairs"};
    Table *table =
        document_add_table(paper->document, "dataset", "Requests, and their pairs with blocks");
    TABLE_ADD_COLUMNS(table, "Split", "Paper's requests", "Paper's pairs", "Our requests",
                      "Our pairs");
    double totals[2] = {0};
    for (Split split = 0; split <= SPLIT_COUNT; split++) {
        const char *name = split < SPLIT_COUNT ? split_names[split] : "total";
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", name);
        published_add_values(
            table, published_get_value(published_get_value(paper->published, "dataset"), name), 2);
        for (int key = 0; paper->statistics && key < 2; key++) {
            double count = report_get_number(paper->statistics, "splits", name, keys[key]);
            totals[key] += isfinite(count) ? count : 0;
            table_add_number(table, split < SPLIT_COUNT ? count : totals[key], 0);
        }
        if (!paper->statistics) {
            table_mark_not_run(table);
        }
    }
}

void paper_add_ip_sizes(const PaperContext *paper) {
    add_splits_table(paper);
    g_autoptr(GArray) line_counts = collect_ip_values(paper, "lines", "lines");
    Table *table = document_add_table(paper->document, "table-1", "Table 1: IPs by lines of code");
    TABLE_ADD_COLUMNS(table, "Tier", "Lines", "Paper's IPs", "Paper's share %", "Our IPs",
                      "Our share %");
    double lower_bound = 0;
    PUBLISHED_FOREACH(tier, published_get_value(paper->published, "table1")) {
        double upper_bound =
            published_get_number(published_get_value(tier, "below")); // NaN for the last tier
        double count = 0;
        for (guint i = 0; i < line_counts->len; i++) {
            double size = g_array_index(line_counts, double, i);
            count += size >= lower_bound && (isnan(upper_bound) || size < upper_bound);
        }
        lower_bound = upper_bound;
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", published_get_string(tier, "label"));
        table_add_text(table, "%s", published_get_string(tier, "lines"));
        published_add_values(table, published_get_value(tier, "paper"), 2);
        if (line_counts->len) {
            table_add_number(table, count, 0);
            table_add_number(table, 100 * count / line_counts->len, 1);
        } else {
            table_mark_not_run(table);
        }
    }
    table_add_note(table,
                   "We count the SystemVerilog in each IP's rtl folder in its newest snapshot, "
                   "generated files too.");

    static const double statistics[] = {STAT_COUNT, STAT_TOTAL, 0.25, 0.5, 0.75, 1};
    g_autoptr(GArray) handwritten_line_counts = collect_ip_values(paper, "written_lines", "lines");
    table = document_add_table(paper->document, "lines", "Lines of code in an IP");
    TABLE_ADD_COLUMNS(table, "Files", "Source", "IPs", "Total", "Lower quartile", "Median",
                      "Upper quartile", "Max");
    add_statistics_rows(table, "All", line_counts, statistics, G_N_ELEMENTS(statistics), 0,
                        published_get_value(paper->published, "lines"));
    add_statistics_rows(table, "Without generated ones", handwritten_line_counts, statistics,
                        G_N_ELEMENTS(statistics), 0, NULL);
}

// Returns the first category that lists `ip` or has no "ips" list.
static const YamlTree *find_category(const PaperContext *paper, const char *ip) {
    PUBLISHED_FOREACH(category, published_get_value(paper->published, "table5")) {
        const YamlTree *names = published_get_value(category, "ips");
        bool found = !names;
        for (guint i = 0; published_get_item(names, i); i++) {
            found |= g_str_equal(published_get_item(names, i)->text, ip);
        }
        if (found) {
            return category;
        }
    }
    return NULL;
}

void paper_add_ip_categories(const PaperContext *paper) {
    Table *table = document_add_table(paper->document, "table-5", "Table 5: IPs by function");
    TABLE_ADD_COLUMNS(table, "Category", "Paper's IPs", "Our IPs", "Lines", "Requests", "Names");
    PUBLISHED_FOREACH(category, published_get_value(paper->published, "table5")) {
        g_autoptr(GString) names = g_string_new(NULL);
        double sums[3] = {0};
        for (size_t i = 0; i < json_array_size(get_ips(paper)); i++) {
            const json_t *ip = json_array_get(get_ips(paper), i);
            if (find_category(paper, report_get_string(ip, "name", "")) == category) {
                g_string_append_printf(names, "%s%s", sums[0] ? ", " : "",
                                       report_get_string(ip, "name", ""));
                sums[0]++;
                sums[1] += report_get_number(ip, "lines");
                sums[2] += report_get_number(ip, "requests");
            }
        }
        const YamlTree *published_ips = published_get_value(category, "ips");
        table_add_row(table, ROW_PLAIN);
        table_add_text(table, "%s", published_get_string(category, "label"));
        table_add_number(table, published_ips ? (double)published_ips->values->len : NAN, 0);
        if (!paper->statistics) {
            table_mark_not_run(table);
            continue;
        }
        for (size_t i = 0; i < G_N_ELEMENTS(sums); i++) {
            table_add_number(table, sums[i], 0);
        }
        table_add_text(table, "%s", names->str);
    }
}

void paper_add_graph_statistics(const PaperContext *paper) {
    static const double time_statistics[] = {STAT_COUNT, 0,    0.5, STAT_MEAN,
                                             0.9,        0.95, 1,   STAT_TOTAL};
    const json_t *times = json_object_get(paper->statistics, "graph_seconds");
    g_autoptr(GArray) seconds = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < json_array_size(times); i++) {
        double value = json_number_value(json_array_get(times, i));
        g_array_append_val(seconds, value);
    }
    Table *table =
        document_add_table(paper->document, "table-7", "Table 7: the time to build a DTG");
    TABLE_ADD_COLUMNS(table, "Measure", "Source", "Snapshots", "Min", "Median", "Mean", "P90",
                      "P95", "Max", "Total");
    add_statistics_rows(table, "Seconds", seconds, time_statistics, G_N_ELEMENTS(time_statistics),
                        3, published_get_value(paper->published, "table7"));
    if (seconds->len) {
        table_add_note(table, "Ours ran on %s, and the paper's on a workstation.",
                       report_get_string(paper->statistics, "device", "a CPU"));
    }

    static const double size_statistics[] = {0, 0.5, STAT_MEAN, 1};
    table = document_add_table(paper->document, "table-8", "Table 8: DTGs over the IPs");
    TABLE_ADD_COLUMNS(table, "For each IP", "Source", "Min", "Median", "Mean", "Max");
    PUBLISHED_FOREACH(entry, published_get_value(paper->published, "table8")) {
        if (published_get_string(entry, "group")) {
            table_add_group(table, published_get_string(entry, "group"));
            continue;
        }
        g_autoptr(GArray) values =
            collect_ip_values(paper, published_get_string(entry, "ours"), "snapshots");
        add_statistics_rows(table, published_get_string(entry, "label"), values, size_statistics,
                            G_N_ELEMENTS(size_statistics), 1, published_get_value(entry, "paper"));
    }
    table_add_note(table, "Our edges are define-use pairs, resolved by scope and through ports.");
}
