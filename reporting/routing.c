// Router analysis: k-means over the per-request view weights, and each cluster's keywords.
#include "reporting/clusters.h"
#include "reporting/locator.h"
#include "reporting/plot.h"

enum { CLUSTER_COUNT = 4, MAX_KEYWORDS = 6 };
static const char *const view_names[DIMENSION_COUNT] = {"text", "local", "GLIDE"};
static const char *const cluster_names[CLUSTER_COUNT] = {"C0", "C1", "C2", "C3"};

// Stop words: SystemVerilog keywords, and generic hardware and commit message terms.
#define STOP_WORD_PATTERN                                                                          \
    "^(always|assign|begin|bit|block|bus|case|clk|clock|comb|core|data|design|end|ff|hardware|hw|" \
    "input|instance|interface|ip|logic|module|output|parameter|port|reg|register|rtl|signal|sv|"   \
    "value|verilog|wire|add|change|commit|fix|issue|pr|remove|update|use)(s|es|d|ed|ing)?$"

// Each array has `count` entries, one per request.
typedef struct {
    const char *split;
    size_t count;
    Vector3 *weights;
    double *reciprocal_ranks;
    GStrv *words;
    int *labels;
} RoutingData;

static void routing_data_clear(RoutingData *routing) {
    for (size_t i = 0; i < routing->count; i++) {
        g_strfreev(routing->words[i]);
    }
    g_free(routing->weights);
    g_free(routing->reciprocal_ranks);
    g_free(routing->words);
    g_free(routing->labels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RoutingData, routing_data_clear)

static GStrv filter_stop_words(const json_t *keywords, const GRegex *stop_words) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(keywords); i++) {
        const char *word = json_string_value(json_array_get(keywords, i));
        if (word && !g_regex_match(stop_words, word, 0, NULL)) {
            g_strv_builder_add(words, word);
        }
    }
    return g_strv_builder_end(words);
}

// Reads the test split, or else the last earlier split that has router weights.
static RoutingData read_routing_data(const json_t *lines, bool with_keywords) {
    size_t line_count = json_array_size(lines);
    RoutingData routing = {NULL,
                           0,
                           g_new0(Vector3, line_count),
                           g_new0(double, line_count),
                           g_new0(GStrv, line_count),
                           g_new0(int, line_count)};
    g_autoptr(GRegex) stop_words = g_regex_new(STOP_WORD_PATTERN, 0, 0, NULL);
    for (int split = SPLIT_TEST; split >= 0 && routing.count == 0; split--) {
        routing.split = split_names[split];
        for (size_t i = 0; i < line_count; i++) {
            json_t *line = json_array_get(lines, i);
            double *weights = routing.weights[routing.count].coordinates;
            json_t *ranks = NULL;
            if (g_str_equal(report_get_string(line, "split", ""), routing.split) &&
                json_unpack(line, "{s:[F, F, F!], s:{s:o}}", "router", &weights[0], &weights[1],
                            &weights[2], "ranks", "model", &ranks) == 0) {
                routing.reciprocal_ranks[routing.count] =
                    scores_compute_metrics(line, "model").values[METRIC_MRR];
                routing.words[routing.count++] = filter_stop_words(
                    with_keywords ? json_object_get(line, "keywords") : NULL, stop_words);
            }
        }
    }
    return routing;
}

// Uses the paper's numbering: for each view in order, the unnumbered cluster with the highest
// weight for that view.
static void renumber_clusters(RoutingData *routing, const Vector3 *centroids) {
    int new_labels[CLUSTER_COUNT] = {DIMENSION_COUNT, DIMENSION_COUNT, DIMENSION_COUNT,
                                     DIMENSION_COUNT};
    for (int view = 0; view < DIMENSION_COUNT; view++) {
        int best = -1;
        for (int cluster = 0; cluster < CLUSTER_COUNT; cluster++) {
            if (new_labels[cluster] == DIMENSION_COUNT &&
                (best < 0 ||
                 centroids[cluster].coordinates[view] > centroids[best].coordinates[view])) {
                best = cluster;
            }
        }
        new_labels[best] = view;
    }
    for (size_t i = 0; i < routing->count; i++) {
        routing->labels[i] = new_labels[routing->labels[i]];
    }
}

// Selects the values of `cluster` from `values`, which has `stride` numbers per request.
// `allocations` owns the result.
static PlotSample select_cluster_values(GPtrArray *allocations, const RoutingData *routing,
                                        int cluster, const double *values, size_t stride) {
    double *selected = g_new(double, routing->count);
    g_ptr_array_add(allocations, selected);
    PlotSample sample = {cluster_names[cluster], selected, 0, cluster};
    for (size_t i = 0; i < routing->count; i++) {
        if (routing->labels[i] == cluster) {
            selected[sample.count++] = values[i * stride];
        }
    }
    return sample;
}

static const char *retain_string(GPtrArray *allocations, char *text) {
    g_ptr_array_add(allocations, text);
    return text;
}

static char *plot_view_weights(GPtrArray *allocations, const RoutingData *routing) {
    PlotSample samples[CLUSTER_COUNT * DIMENSION_COUNT];
    for (int i = 0; i < CLUSTER_COUNT * DIMENSION_COUNT; i++) {
        int cluster = i / DIMENSION_COUNT;
        samples[i] = select_cluster_values(allocations, routing, cluster,
                                           (double *)routing->weights + i % DIMENSION_COUNT,
                                           DIMENSION_COUNT);
        samples[i].name = retain_string(
            allocations, g_strdup_printf("C%d %s", cluster, view_names[i % DIMENSION_COUNT]));
    }
    return plot_boxes("(a) Each view's weight, by cluster", (Axis){.label = "weight"}, samples,
                      G_N_ELEMENTS(samples));
}

static char *plot_principal_components(GPtrArray *allocations, const RoutingData *routing) {
    g_autofree Vector3 *projected = g_new0(Vector3, routing->count);
    Vector3 variance_ratios = {0};
    clusters_project_pca(projected, &variance_ratios, routing->weights, routing->count);
    Series series[CLUSTER_COUNT];
    for (int cluster = 0; cluster < CLUSTER_COUNT; cluster++) {
        PlotSample x = select_cluster_values(allocations, routing, cluster, (double *)projected,
                                             DIMENSION_COUNT);
        PlotSample y = select_cluster_values(allocations, routing, cluster, (double *)projected + 1,
                                             DIMENSION_COUNT);
        series[cluster] = (Series){x.name, x.values, y.values, x.count, MARK_DOTS, cluster};
    }
    g_autofree char *x = g_strdup_printf("first component, %.1f%% of the variance",
                                         100 * variance_ratios.coordinates[0]);
    g_autofree char *y =
        g_strdup_printf("second, %.1f%%", 100 * fabs(variance_ratios.coordinates[1]));
    return plot_series((Axes){"(b) The weights' principal components", {.label = x}, {.label = y}},
                       series, CLUSTER_COUNT);
}

// Adds the row of `cluster` to `table`, and appends its keywords to `bars`.
static void add_cluster_row(Table *table, GArray *bars, GPtrArray *allocations,
                            const RoutingData *routing, int cluster) {
    PlotSample ranks =
        select_cluster_values(allocations, routing, cluster, routing->reciprocal_ranks, 1);
    table_add_row(table, ROW_PLAIN);
    table_add_text(table, "%s", ranks.name);
    table_add_number(table, (double)ranks.count, 0);
    for (int view = 0; view < DIMENSION_COUNT; view++) {
        PlotSample weights = select_cluster_values(
            allocations, routing, cluster, (double *)routing->weights + view, DIMENSION_COUNT);
        table_add_number(table, statistics_compute_quantile(weights.values, weights.count, 0.5), 3);
    }
    table_add_number(table, statistics_compute_mean(ranks.values, ranks.count).value, 3);
    g_autoptr(GArray) keywords = clusters_extract_keywords(routing->words, routing->labels,
                                                           routing->count, cluster, MAX_KEYWORDS);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < keywords->len; i++) {
        const Keyword *keyword = &g_array_index(keywords, Keyword, i);
        g_string_append_printf(list, "%s%s", i ? ", " : "", keyword->word);
        Bar bar = {retain_string(allocations, g_strdup_printf("%s (C%d)", keyword->word, cluster)),
                   keyword->score, 0, 0, cluster};
        g_array_append_val(bars, bar);
    }
    table_add_text(table, "%s", list->str);
}

Status report_add_routing_analysis(Table **table, Document *document, const RunGroup *group,
                                   const char *prefix) {
    *table = NULL;
    g_autoptr(json_t) lines = NULL;
    TRY(scores_read_ranks(&lines, group->runs->pdata[0]));
    g_auto(RoutingData) routing = read_routing_data(lines, document->includes_requests);
    Vector3 centroids[CLUSTER_COUNT];
    if (!clusters_run_kmeans(routing.labels, centroids, CLUSTER_COUNT, routing.weights,
                             routing.count)) {
        return STATUS_OK;
    }
    renumber_clusters(&routing, centroids);

    g_autoptr(GPtrArray) allocations = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) bars = g_array_new(FALSE, FALSE, sizeof(Bar));
    g_autofree char *title = g_strdup_printf("%s: clusters of the router's weights", prefix);
    *table = document_add_table(document, prefix, title);
    TABLE_ADD_COLUMNS(*table, "Cluster", "Requests", "Text", "Local", "GLIDE", "MRR", "Keywords");
    table_add_note(
        *table,
        "K-means (K = %d) over the %s requests of %s, for its lowest seed; the weights are "
        "medians. C0 is the cluster that weighs text most. Of the others C1 weighs the "
        "local view most, and then C2 GLIDE.",
        CLUSTER_COUNT, routing.split, group->label);
    for (int cluster = 0; cluster < CLUSTER_COUNT; cluster++) {
        add_cluster_row(*table, bars, allocations, &routing, cluster);
    }
    document_add_figure(document, retain_string(allocations, g_strconcat(prefix, " weights", NULL)),
                        plot_view_weights(allocations, &routing), NULL);
    document_add_figure(document, retain_string(allocations, g_strconcat(prefix, " pca", NULL)),
                        plot_principal_components(allocations, &routing), NULL);
    if (!document->includes_requests) {
        table_add_note(*table,
                       "Our keywords come from the requests, so only --browser shows them.");
        return STATUS_OK;
    }
    document_add_figure(document,
                        retain_string(allocations, g_strconcat(prefix, " keywords", NULL)),
                        plot_bars("(c) Each cluster's keywords",
                                  (Axis){.label = "mean TF-IDF, less that in the other clusters"},
                                  (Bar *)bars->data, bars->len, 3),
                        NULL);
    return STATUS_OK;
}
