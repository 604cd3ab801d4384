// Training curves: one chart per stage and metric, with one line per run.
#include "reporting/plot.h"
#include "reporting/report.h"

#include <string.h>

enum { MAX_POINTS = 100, MAX_GROUPS = 3 * COLOR_COUNT, MAX_SEEDS = 5 };

typedef struct {
    const RunGroup *group;
    GArray *x, *y;
} Curve;

typedef struct {
    char *title;
    const char *x_label;
    Mark mark;
    GPtrArray *curves;
} Chart;

static const struct {
    const char *y, *x;
    Mark mark;
} chart_kinds[] = {{"loss", "step", MARK_LINE}, {"validation", "epoch", MARK_DOTTED_LINE}};

static void curve_free(Curve *curve) {
    g_array_unref(curve->x);
    g_array_unref(curve->y);
    g_free(curve);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Curve, curve_free)

static void chart_free(void *chart) {
    g_free(((Chart *)chart)->title);
    g_ptr_array_unref(((Chart *)chart)->curves);
    g_free(chart);
}

// Reduces `values` to at most MAX_POINTS by averaging consecutive ranges.
static void downsample_values(GArray *values) {
    if (values->len <= MAX_POINTS) {
        return;
    }
    double *data = &g_array_index(values, double, 0);
    for (size_t point = 0; point < MAX_POINTS; point++) {
        size_t first = point * values->len / MAX_POINTS;
        size_t end = (point + 1) * values->len / MAX_POINTS;
        data[point] = statistics_compute_mean(data + first, end - first).value;
    }
    g_array_set_size(values, MAX_POINTS);
}

static Curve *read_curve(const RunGroup *group, const json_t *records, size_t kind) {
    Curve curve = {group, g_array_new(FALSE, FALSE, sizeof(double)),
                   g_array_new(FALSE, FALSE, sizeof(double))};
    for (size_t i = 0; i < json_array_size(records); i++) {
        double x = report_get_number(json_array_get(records, i), chart_kinds[kind].x);
        double y = report_get_number(json_array_get(records, i), chart_kinds[kind].y);
        if (isfinite(x) && isfinite(y)) {
            g_array_append_val(curve.x, x);
            g_array_append_val(curve.y, y);
        }
    }
    downsample_values(curve.x);
    downsample_values(curve.y);
    return g_memdup2(&curve, sizeof curve);
}

// Runs that share a stage have identical curves, which are drawn once.
static bool has_identical_curve(const Chart *chart, const Curve *curve) {
    for (guint i = 0; i < chart->curves->len; i++) {
        const GArray *other = ((const Curve *)chart->curves->pdata[i])->y;
        if (other->len == curve->y->len &&
            memcmp(other->data, curve->y->data, other->len * sizeof(double)) == 0) {
            return true;
        }
    }
    return false;
}

static Chart *get_or_create_chart(GPtrArray *charts, const char *stage, size_t kind) {
    g_autofree char *title = g_strdup_printf("%s: %s", stage, chart_kinds[kind].y);
    for (guint i = 0; i < charts->len; i++) {
        if (g_str_equal(((Chart *)charts->pdata[i])->title, title)) {
            return charts->pdata[i];
        }
    }
    Chart chart = {g_steal_pointer(&title), chart_kinds[kind].x, chart_kinds[kind].mark,
                   g_ptr_array_new_with_free_func((GDestroyNotify)curve_free)};
    g_ptr_array_add(charts, g_memdup2(&chart, sizeof chart));
    return charts->pdata[charts->len - 1];
}

static Status add_run(GPtrArray *charts, const RunGroup *group, const ReportRun *run) {
    g_autoptr(json_t) lines = NULL;
    TRY(report_run_read_lines(&lines, run, "metrics.jsonl"));
    g_autoptr(json_t) stages = json_object();
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_t *line = json_array_get(lines, i);
        const char *stage = json_string_value(json_object_get(line, "stage"));
        if (stage && !json_object_get(stages, stage)) {
            json_object_set_new(stages, stage, json_array());
        }
        json_array_append(json_object_get(stages, stage), line);
    }
    const char *stage = NULL;
    json_t *records = NULL;
    json_object_foreach(stages, stage, records) {
        for (size_t kind = 0; kind < G_N_ELEMENTS(chart_kinds); kind++) {
            g_autoptr(Curve) curve = read_curve(group, records, kind);
            Chart *chart = curve->y->len ? get_or_create_chart(charts, stage, kind) : NULL;
            if (chart && !has_identical_curve(chart, curve)) {
                g_ptr_array_add(chart->curves, g_steal_pointer(&curve));
            }
        }
    }
    return STATUS_OK;
}

// Draws up to COLOR_COUNT groups, starting at curve index `first`. Returns the index of the first
// curve not drawn.
static guint draw_chart(Document *document, const Chart *chart, guint first) {
    g_autofree Series *series = g_new(Series, chart->curves->len);
    const RunGroup *previous = NULL;
    int color = -1;
    double max_x = 5; // lower bound, so that the ticks are integers
    guint end = first;
    for (; end < chart->curves->len; end++) {
        const Curve *curve = chart->curves->pdata[end];
        bool is_new_group = curve->group != previous;
        color += is_new_group;
        if (color == COLOR_COUNT) {
            break;
        }
        previous = curve->group;
        max_x = MAX(max_x, g_array_index(curve->x, double, curve->x->len - 1));
        series[end] = (Series){is_new_group ? curve->group->label : NULL,
                               &g_array_index(curve->x, double, 0),
                               &g_array_index(curve->y, double, 0),
                               curve->y->len,
                               chart->mark,
                               color};
    }
    g_autofree char *name = g_strconcat("curve ", chart->title, NULL);
    Axes axes = {.title = chart->title, .x = {chart->x_label, 0, max_x * 1.02}};
    document_add_figure(document, name, plot_series(axes, series + first, end - first), NULL);
    return end;
}

Status report_add_curves(Document *document, const GPtrArray *groups) {
    g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func(chart_free);
    bool is_truncated = false;
    for (guint i = 0; i < groups->len; i++) {
        const RunGroup *group = groups->pdata[i];
        is_truncated |= group->runs->len > MAX_SEEDS;
        for (guint seed = 0; seed < MIN(group->runs->len, MAX_SEEDS); seed++) {
            TRY(add_run(charts, group, group->runs->pdata[seed]));
        }
    }
    if (charts->len == 0) {
        return STATUS_OK;
    }
    document_add_section(document, "Training curves");
    document_add_paragraph(
        document,
        "Each seed or fold is a line. Long curves are averaged down to %d points, "
        "and a stage that runs share is drawn once, under the first one's name.",
        MAX_POINTS);
    for (guint i = 0; i < charts->len; i++) {
        const Chart *chart = charts->pdata[i];
        guint next = 0;
        for (int figure = 0; figure < MAX_GROUPS / COLOR_COUNT && next < chart->curves->len;
             figure++) {
            next = draw_chart(document, chart, next);
        }
        is_truncated |= next < chart->curves->len;
    }
    if (is_truncated) {
        document_add_paragraph(
            document,
            "Only the first %d settings and their first %d seeds are drawn. Name "
            "other runs to see theirs.",
            MAX_GROUPS, MAX_SEEDS);
    }
    return STATUS_OK;
}
