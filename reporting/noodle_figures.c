// NOODLE's figures: Brier distributions, calibration, sharpness, ROC and the radar plot.
#include "reporting/noodle.h"
#include "reporting/plot.h"

enum { MAX_POINTS = 256, SHARPNESS_BIN_COUNT = 10 };

// The methods plotted: the control, the paper's method and ours. The box plot shows all methods.
static const struct {
    int method_index, color;
} plotted_methods[] = {{0, COLOR_GRAY}, {6, 1}, {8, 0}};
enum { PLOTTED_COUNT = G_N_ELEMENTS(plotted_methods) };

typedef struct {
    Document *document;
    const json_t *methods;
    const char *split, *subtitle;
} FigureContext;

static const json_t *get_method_field(const FigureContext *context, int method_index,
                                      const char *key) {
    return json_object_get(json_object_get(context->methods, noodle_methods[method_index].key),
                           key);
}

// Reads one column of an array of arrays, or a flat array of numbers if `column` is -1. Returns the
// value count.
static size_t read_column(double *values, const json_t *array, int column) {
    size_t count = MIN(json_array_size(array), MAX_POINTS);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(array, i);
        values[i] = json_number_value(column < 0 ? item : json_array_get(item, column));
    }
    return count;
}

// The title includes the split, because a figure file may be used without its caption.
static char *make_title(const FigureContext *context, const char *subject) {
    return g_strdup_printf("%s: %s", context->subtitle, subject);
}

static void add_figure(const FigureContext *context, const char *name, char *svg,
                       const char *caption) {
    g_autofree char *file_name = g_strdup_printf("trojans-%s-%s", context->split, name);
    g_autofree char *text = make_title(context, caption);
    document_add_figure(context->document, file_name, svg, text);
}

static void add_brier_box_plot(const FigureContext *context) {
    double values[NOODLE_METHOD_COUNT][MAX_POINTS];
    PlotSample samples[NOODLE_METHOD_COUNT];
    int count = 0;
    for (; noodle_methods[count].key; count++) {
        size_t size =
            read_column(values[count], get_method_field(context, count, "brier_samples"), -1);
        samples[count] = (PlotSample){
            noodle_methods[count].label, values[count], size,
            count >= NOODLE_CONTROL_COUNT ? noodle_methods[count + 1].key != NULL : COLOR_GRAY};
    }
    g_autofree char *title = make_title(context, "Brier score");
    add_figure(context, "brier", plot_boxes(title, (Axis){0}, samples, count),
               "the Brier score over bootstrap resamples of the designs. Lower is better.");
}

static char *plot_curves(const FigureContext *context, const char *key, Axes axes, Mark mark) {
    static const double diagonal[] = {0, 1};
    double points[PLOTTED_COUNT][2][MAX_POINTS];
    Series series[PLOTTED_COUNT + 1] = {{NULL, diagonal, diagonal, 2, MARK_DASHES, COLOR_GRAY}};
    for (int i = 0; i < PLOTTED_COUNT; i++) {
        const json_t *curve = get_method_field(context, plotted_methods[i].method_index, key);
        read_column(points[i][0], curve, 0);
        series[i + 1] = (Series){noodle_methods[plotted_methods[i].method_index].label,
                                 points[i][0],
                                 points[i][1],
                                 read_column(points[i][1], curve, 1),
                                 mark,
                                 plotted_methods[i].color};
    }
    g_autofree char *title = make_title(context, axes.title);
    axes.title = title;
    return plot_series(axes, series, PLOTTED_COUNT + 1);
}

static void add_sharpness_histogram(const FigureContext *context) {
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    PlotSample samples[PLOTTED_COUNT];
    for (int i = 0; i < PLOTTED_COUNT; i++) {
        double forecasts[MAX_POINTS];
        double counts[MAX_POINTS];
        const json_t *bins =
            get_method_field(context, plotted_methods[i].method_index, "sharpness");
        GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
        read_column(counts, bins, 1);
        for (size_t bin = read_column(forecasts, bins, 0); bin-- > 0;) {
            for (int j = 0; j < MIN(counts[bin], 1e5); j++) {
                g_array_append_val(values, forecasts[bin]);
            }
        }
        g_ptr_array_add(arrays, values);
        samples[i] =
            (PlotSample){noodle_methods[plotted_methods[i].method_index].label,
                         (const double *)values->data, values->len, plotted_methods[i].color};
    }
    g_autofree char *title = make_title(context, "sharpness");
    Axes axes = {title, {"Probability of a Trojan", 0, 1}, {"Designs", 0, 0}};
    add_figure(context, "sharpness",
               plot_histogram(axes, samples, PLOTTED_COUNT, SHARPNESS_BIN_COUNT),
               "how many designs got each probability.");
}

static void add_radar_chart(const FigureContext *context) {
    static const char *const spokes[] = {"AUC",       "Resolution",  "1 - refinement loss",
                                         "1 - Brier", "Brier skill", "Sensitivity",
                                         "Accuracy",  NULL};
    double values[PLOTTED_COUNT][G_N_ELEMENTS(spokes) - 1];
    PlotSample samples[PLOTTED_COUNT];
    for (int i = 0; i < PLOTTED_COUNT; i++) {
        const json_t *method =
            json_object_get(context->methods, noodle_methods[plotted_methods[i].method_index].key);
        double resolution = report_get_number(method, "resolution");
        double uncertainty = report_get_number(method, "uncertainty");
        const double raw[] = {
            report_get_number(method, "auc"),     resolution / uncertainty,
            1 - (uncertainty - resolution),       1 - report_get_number(method, "brier"),
            report_get_number(method, "skill"),   report_get_number(method, "recall"),
            report_get_number(method, "accuracy")};
        for (size_t j = 0; j < G_N_ELEMENTS(raw); j++) {
            values[i][j] = CLAMP(raw[j], 0, 1);
        }
        samples[i] = (PlotSample){noodle_methods[plotted_methods[i].method_index].label, values[i],
                                  G_N_ELEMENTS(raw), plotted_methods[i].color};
    }
    g_autofree char *title = make_title(context, "overview");
    add_figure(
        context, "radar", plot_radar(title, spokes, samples, PLOTTED_COUNT),
        "further out is better. Resolution is over the uncertainty, and negative skill is 0.");
}

void noodle_add_figures(Document *document, const json_t *results, const char *split) {
    FigureContext context = {
        document, json_object_get(json_object_get(results, split), "methods"), split,
        g_str_equal(split, "random") ? "A random split" : "One family held out"};
    if (!context.methods) {
        return;
    }
    add_brier_box_plot(&context);
    Axes roc = {"ROC", {"False-positive rate", 0, 1}, {"True-positive rate", 0, 1}};
    add_figure(&context, "roc", plot_curves(&context, "roc", roc, MARK_LINE),
               "Trojans found against false alarms.");
    Axes calibration = {"calibration", {"Probability of a Trojan", 0, 1}, {"Share infected", 0, 1}};
    add_figure(&context, "calibration",
               plot_curves(&context, "calibration", calibration, MARK_DOTTED_LINE),
               "in five groups of designs of equal size. A calibrated model follows the diagonal.");
    add_sharpness_histogram(&context);
    add_radar_chart(&context);
}
