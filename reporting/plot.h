// Plots. Each function returns a complete SVG document, which the caller frees. All strings are
// unescaped plain text. Non-finite values are skipped, and any title or label may be NULL.
#pragma once

#include <stddef.h>

// Color indices start at 0 and wrap around. The palette is colorblind-safe.
enum { COLOR_COUNT = 8, COLOR_GRAY = -1 };

typedef struct {
    const char *label;
    double low, high; // if equal (the default), the range is fitted to the data
} Axis;

typedef struct {
    const char *title;
    Axis x, y;
} Axes;

typedef enum { MARK_LINE, MARK_DOTS, MARK_DOTTED_LINE, MARK_DASHES } Mark;

typedef struct {
    const char *name; // legend entry, or NULL for none
    const double *x, *y;
    size_t count;
    Mark mark;
    int color;
} Series;

// Draws line and scatter plots.
char *plot_series(Axes axes, const Series *series, size_t count);

typedef struct {
    const char *name;
    const double *values;
    size_t count;
    int color;
} PlotSample;

// Draws `bin_count` equal-width bins over the x axis, with the samples' bars side by side.
char *plot_histogram(Axes axes, const PlotSample *samples, size_t count, int bin_count);

// Draws one box per sample: quartiles, whiskers within 1.5 IQR, and outliers.
char *plot_boxes(const char *title, Axis axis, const PlotSample *samples, size_t count);

typedef struct {
    const char *name;
    double value;     // NaN is displayed as "not run"
    double low, high; // confidence interval; not drawn if equal
    int color;
} Bar;

// Draws a horizontal bar chart, with each value printed beside its bar.
char *plot_bars(const char *title, Axis axis, const Bar *bars, size_t count, int decimals);

typedef struct {
    const char *name;
    double before, after;
    int color;
} Slope;

char *plot_slopes(const char *title, const char *before, const char *after, const Slope *slopes,
                  size_t count);

// Each sample has one value in [0, 1] for each of the NULL-terminated `spokes`.
char *plot_radar(const char *title, const char *const *spokes, const PlotSample *samples,
                 size_t count);

typedef enum { SHADE_BY_COLUMN, SHADE_BY_ROW } Shading;

typedef struct {
    const char *title;
    const char *const *row_names, *const *column_names; // NULL-terminated
    const double *values;                               // [row_count, column_count]
    int decimals;
    Shading shading; // use SHADE_BY_ROW for a confusion matrix
    const char *row_label, *column_label;
} HeatMap;

char *plot_heat_map(HeatMap map);
