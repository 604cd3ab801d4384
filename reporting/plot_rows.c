// Plots with one labeled row per item: bar charts, box plots and heat maps.
#include "reporting/statistics.h"
#include "reporting/svg.h"

enum { ROW_HEIGHT = 22, MIN_PLOT_WIDTH = 260, NAME_GAP = 8 };

// Reserves `name_width` pixels on the left and `value_width` on the right.
static Svg start_row_plot(Scale *scale, const char *title, Axis axis, Range range, size_t count,
                          double name_width, double value_width) {
    double left = SVG_MARGIN + name_width + NAME_GAP;
    Svg svg = svg_start(title, MAX(SVG_WIDTH, left + MIN_PLOT_WIDTH + value_width + SVG_MARGIN));
    *scale = scale_fit(axis, range, left, svg.width - value_width - SVG_MARGIN);
    svg_draw_x_axis(&svg, scale, svg.top, svg.top + (double)count * ROW_HEIGHT);
    return svg;
}

// Returns the y coordinate of the row's center.
static double draw_row_label(Svg *svg, const Scale *scale, size_t row, const char *name) {
    double y = svg->top + ((double)row + 0.5) * ROW_HEIGHT;
    svg_draw_text(svg, (Point){scale->from - NAME_GAP, y}, ANCHOR_END, SVG_TEXT_COLOR, name);
    return y;
}

static void draw_whisker(Svg *svg, double from, double to, double y, const char *color) {
    svg_draw_line(svg, (Point){from, y}, (Point){to, y}, color, 1.2);
    svg_draw_line(svg, (Point){from, y - 4}, (Point){from, y + 4}, color, 1.2);
    svg_draw_line(svg, (Point){to, y - 4}, (Point){to, y + 4}, color, 1.2);
}

static bool has_interval(const Bar *bar) {
    return isfinite(bar->low) && isfinite(bar->high) && bar->low < bar->high;
}

char *plot_bars(const char *title, Axis axis, const Bar *bars, size_t count, int decimals) {
    Range range = {0, 0};
    double name_width = 0;
    for (size_t i = 0; i < count; i++) {
        range_include(&range, (double[]){bars[i].value, bars[i].low, bars[i].high},
                      has_interval(&bars[i]) ? 3 : 1);
        name_width = MAX(name_width, svg_estimate_text_width(bars[i].name));
    }
    Scale scale;
    Svg svg = start_row_plot(&scale, title, axis, range, count, name_width, 50);
    double zero_x = scale_map_value(&scale, 0);
    for (size_t i = 0; i < count; i++) {
        const Bar *bar = &bars[i];
        double y = draw_row_label(&svg, &scale, i, bar->name);
        if (!isfinite(bar->value)) {
            svg_draw_text(&svg, (Point){zero_x + 4, y}, ANCHOR_START, SVG_MUTED_COLOR, "not run");
            continue;
        }
        svg_draw_rect(&svg, (Point){zero_x, y - 7},
                      (Point){scale_map_value(&scale, bar->value), y + 7},
                      svg_get_color(bar->color), 0.8);
        if (has_interval(bar)) {
            draw_whisker(&svg, scale_map_value(&scale, bar->low),
                         scale_map_value(&scale, bar->high), y, SVG_TEXT_COLOR);
        }
        svg_draw_number(&svg, (Point){svg.width - SVG_MARGIN, y}, ANCHOR_END, SVG_TEXT_COLOR,
                        bar->value, decimals);
    }
    return svg_finish(&svg, svg.top + (double)count * ROW_HEIGHT + SVG_X_AXIS_HEIGHT);
}

static void draw_box(Svg *svg, const Scale *scale, const PlotSample *sample, double y) {
    g_autofree double *values = g_new(double, sample->count);
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (isfinite(sample->values[i])) {
            values[count++] = sample->values[i];
        }
    }
    if (count == 0) {
        return;
    }
    const char *color = svg_get_color(sample->color);
    Range box = {statistics_compute_quantile(values, count, 0.25),
                 statistics_compute_quantile(values, count, 0.75)};
    double max_whisker_length = 1.5 * (box.high - box.low);
    Range whiskers = box;
    for (size_t i = 0; i < count; i++) {
        if (values[i] < box.low - max_whisker_length || values[i] > box.high + max_whisker_length) {
            svg_draw_circle(svg, (Point){scale_map_value(scale, values[i]), y}, 1.8, color, 0.6);
        } else {
            range_include(&whiskers, &values[i], 1);
        }
    }
    draw_whisker(svg, scale_map_value(scale, whiskers.low), scale_map_value(scale, whiskers.high),
                 y, color);
    svg_draw_rect(svg, (Point){scale_map_value(scale, box.low), y - 7},
                  (Point){scale_map_value(scale, box.high), y + 7}, color, 0.75);
    double median = scale_map_value(scale, statistics_compute_quantile(values, count, 0.5));
    svg_draw_line(svg, (Point){median, y - 7}, (Point){median, y + 7}, SVG_TEXT_COLOR, 1.8);
}

char *plot_boxes(const char *title, Axis axis, const PlotSample *samples, size_t count) {
    Range range = RANGE_EMPTY;
    double name_width = 0;
    for (size_t i = 0; i < count; i++) {
        range_include(&range, samples[i].values, samples[i].count);
        name_width = MAX(name_width, svg_estimate_text_width(samples[i].name));
    }
    Scale scale;
    Svg svg = start_row_plot(&scale, title, axis, range, count, name_width, 8);
    for (size_t i = 0; i < count; i++) {
        draw_box(&svg, &scale, &samples[i], draw_row_label(&svg, &scale, i, samples[i].name));
    }
    return svg_finish(&svg, svg.top + (double)count * ROW_HEIGHT + SVG_X_AXIS_HEIGHT);
}

// Returns the cell's value normalized to [0, 1]: over [min, max] of its column, or over its row's
// range extended to 0.
static double compute_shade(const HeatMap *map, guint row_count, guint column_count, guint row,
                            guint column) {
    Range range = map->shading == SHADE_BY_COLUMN ? RANGE_EMPTY : (Range){0, 0};
    if (map->shading == SHADE_BY_COLUMN) {
        for (guint other = 0; other < row_count; other++) {
            range_include(&range, &map->values[other * column_count + column], 1);
        }
    } else {
        range_include(&range, &map->values[row * column_count], column_count);
    }
    double fraction =
        (map->values[row * column_count + column] - range.low) / (range.high - range.low);
    return isfinite(fraction) ? CLAMP(fraction, 0, 1) : 0;
}

static double get_max_text_width(const char *const *names) {
    double max_width = 0;
    for (; *names; names++) {
        max_width = MAX(max_width, svg_estimate_text_width(*names));
    }
    return max_width;
}

char *plot_heat_map(HeatMap map) {
    enum { CELL_HEIGHT = 28, MIN_CELL_WIDTH = 46 };
    guint row_count = g_strv_length((char **)map.row_names);
    guint column_count = g_strv_length((char **)map.column_names);
    double left = SVG_MARGIN + (map.row_label ? SVG_LINE_HEIGHT : 0) +
                  get_max_text_width(map.row_names) + NAME_GAP;
    double width = MAX(MAX(MIN_CELL_WIDTH, get_max_text_width(map.column_names) + NAME_GAP),
                       (SVG_WIDTH - SVG_MARGIN - left) / MAX(column_count, 1));
    Svg svg = svg_start(map.title, left + column_count * width + SVG_MARGIN);
    svg_draw_text(&svg, (Point){left + column_count * width / 2, svg.top + 4}, ANCHOR_MIDDLE,
                  SVG_MUTED_COLOR, map.column_label);
    double top = svg.top + (map.column_label ? 2 : 1) * SVG_LINE_HEIGHT;
    svg_draw_text(&svg, (Point){SVG_MARGIN, top + row_count * CELL_HEIGHT / 2.0}, ANCHOR_VERTICAL,
                  SVG_MUTED_COLOR, map.row_label);
    for (guint column = 0; column < column_count; column++) {
        svg_draw_text(&svg, (Point){left + (column + 0.5) * width, top - 11}, ANCHOR_MIDDLE,
                      SVG_TEXT_COLOR, map.column_names[column]);
    }
    for (guint row = 0; row < row_count; row++) {
        double y = top + row * CELL_HEIGHT;
        svg_draw_text(&svg, (Point){left - NAME_GAP, y + CELL_HEIGHT / 2.0}, ANCHOR_END,
                      SVG_TEXT_COLOR, map.row_names[row]);
        for (guint column = 0; column < column_count; column++) {
            double x = left + column * width;
            double shade = compute_shade(&map, row_count, column_count, row, column);
            svg_draw_rect(&svg, (Point){x + 1, y + 1}, (Point){x + width - 1, y + CELL_HEIGHT - 1},
                          "#005a94", 0.05 + 0.95 * shade);
            svg_draw_number(&svg, (Point){x + width / 2, y + CELL_HEIGHT / 2.0}, ANCHOR_MIDDLE,
                            shade > 0.62 ? "#fff" : SVG_TEXT_COLOR,
                            map.values[row * column_count + column], map.decimals);
        }
    }
    return svg_finish(&svg, top + row_count * CELL_HEIGHT + SVG_MARGIN);
}
