// Two-dimensional plots: line, scatter, histogram, slope and radar charts.
#include "reporting/svg.h"

#include <math.h>

enum { PLOT_HEIGHT = 220 };

typedef struct {
    Scale x, y;
} PlotArea;

static PlotArea draw_axes(Svg *svg, Axes axes, Range x, Range y) {
    PlotArea area = {scale_fit(axes.x, x, SVG_Y_AXIS_WIDTH, svg->width - SVG_MARGIN - 8),
                     scale_fit(axes.y, y, svg->top + PLOT_HEIGHT, svg->top)};
    svg_draw_x_axis(svg, &area.x, area.y.to, area.y.from);
    svg_draw_y_axis(svg, &area.y, area.x.from, area.x.to);
    return area;
}

static void draw_series(Svg *svg, const PlotArea *area, const Series *series) {
    g_autofree Point *points = g_new(Point, series->count);
    for (size_t i = 0; i < series->count; i++) {
        points[i] = (Point){scale_map_value(&area->x, series->x[i]),
                            scale_map_value(&area->y, series->y[i])};
    }
    const char *color = svg_get_color(series->color);
    if (series->mark != MARK_DOTS) {
        svg_draw_path(svg, points, series->count, color,
                      series->mark == MARK_DASHES ? PATH_DASHED : PATH_SOLID);
    }
    if (series->mark == MARK_DOTS || series->mark == MARK_DOTTED_LINE || series->count == 1) {
        for (size_t i = 0; i < series->count; i++) {
            svg_draw_circle(svg, points[i], 2.6, color, series->mark == MARK_DOTS ? 0.65 : 1);
        }
    }
}

char *plot_series(Axes axes, const Series *series, size_t count) {
    Svg svg = svg_start(axes.title, SVG_WIDTH);
    Point legend_cursor = {0};
    Range x = RANGE_EMPTY;
    Range y = RANGE_EMPTY;
    for (size_t i = 0; i < count; i++) {
        svg_add_legend_entry(&svg, &legend_cursor, series[i].name, series[i].color);
        range_include(&x, series[i].x, series[i].count);
        range_include(&y, series[i].y, series[i].count);
    }
    PlotArea area = draw_axes(&svg, axes, x, y);
    for (size_t i = 0; i < count; i++) {
        draw_series(&svg, &area, &series[i]);
    }
    return svg_finish(&svg, area.y.from + SVG_X_AXIS_HEIGHT);
}

char *plot_histogram(Axes axes, const PlotSample *samples, size_t count, int bin_count) {
    Svg svg = svg_start(axes.title, SVG_WIDTH);
    Point legend_cursor = {0};
    Range x = RANGE_EMPTY;
    for (size_t i = 0; i < count; i++) {
        svg_add_legend_entry(&svg, &legend_cursor, samples[i].name, samples[i].color);
        range_include(&x, samples[i].values, samples[i].count);
    }
    Scale bin_scale = scale_fit(axes.x, x, 0, bin_count);
    g_autofree double *heights = g_new0(double, count *bin_count); // [count, bin_count]
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < samples[i].count; j++) {
            double position = scale_map_value(&bin_scale, samples[i].values[j]);
            if (isfinite(position)) {
                heights[i * bin_count + MIN((int)position, bin_count - 1)]++;
            }
        }
    }
    Range y = {0, 4}; // minimum range, so that the ticks are integers
    range_include(&y, heights, count * bin_count);
    PlotArea area = draw_axes(&svg, axes, x, y);
    double bin_width = (area.x.to - area.x.from) / bin_count;
    for (size_t i = 0; i < count; i++) {
        double width = bin_width * 0.9 / (double)count;
        for (int bin = 0; bin < bin_count; bin++) {
            double left = area.x.from + (bin + 0.05) * bin_width + (double)i * width;
            svg_draw_rect(
                &svg, (Point){left, area.y.from},
                (Point){left + width, scale_map_value(&area.y, heights[i * bin_count + bin])},
                svg_get_color(samples[i].color), 0.9);
        }
    }
    return svg_finish(&svg, area.y.from + SVG_X_AXIS_HEIGHT);
}

// Returns y coordinates for labels at or below `targets`, such that no two overlap. The caller
// frees them.
static double *layout_labels(const double *targets, size_t count) {
    enum { LABEL_HEIGHT = 14 };
    double *positions = g_memdup2(targets, count * sizeof *targets);
    g_autofree bool *is_placed = g_new0(bool, count);
    double min_y = -INFINITY;
    for (size_t placed_count = 0; placed_count < count; placed_count++) {
        size_t topmost = count;
        for (size_t i = 0; i < count; i++) {
            if (!is_placed[i] && (topmost == count || targets[i] < targets[topmost])) {
                topmost = i;
            }
        }
        is_placed[topmost] = true;
        positions[topmost] = MAX(targets[topmost], min_y);
        min_y = positions[topmost] + LABEL_HEIGHT;
    }
    return positions;
}

char *plot_slopes(const char *title, const char *before, const char *after, const Slope *slopes,
                  size_t count) {
    enum { NUMBER_WIDTH = 44, MIN_SLOPE_WIDTH = 190, HEIGHT = 280 };
    g_autoptr(GArray) finite_slopes = g_array_new(FALSE, FALSE, sizeof(Slope));
    Range range = RANGE_EMPTY;
    double name_width = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(slopes[i].before) && isfinite(slopes[i].after)) {
            g_array_append_val(finite_slopes, slopes[i]);
            range_include(&range, (double[]){slopes[i].before, slopes[i].after}, 2);
            name_width = MAX(name_width, svg_estimate_text_width(slopes[i].name));
        }
    }
    double axis_x[] = {SVG_MARGIN + name_width + NUMBER_WIDTH + 8, 0};
    Svg svg =
        svg_start(title, MAX(SVG_WIDTH, axis_x[0] + MIN_SLOPE_WIDTH + NUMBER_WIDTH + SVG_MARGIN));
    axis_x[1] = svg.width - NUMBER_WIDTH - 2 * SVG_MARGIN;
    Scale scale = scale_fit((Axis){0}, range, svg.top + 20 + HEIGHT, svg.top + 20);
    double bottom = scale.from;
    g_autofree double *endpoint_y = g_new(double, finite_slopes->len + 1);
    for (int side = 0; side < 2; side++) {
        double x = axis_x[side];
        svg_draw_text(&svg, (Point){x, svg.top + 4}, ANCHOR_MIDDLE, SVG_MUTED_COLOR,
                      side ? after : before);
        svg_draw_line(&svg, (Point){x, scale.to}, (Point){x, scale.from}, SVG_GRID_COLOR, 1.5);
        for (guint i = 0; i < finite_slopes->len; i++) {
            const Slope *slope = &g_array_index(finite_slopes, Slope, i);
            endpoint_y[i] = scale_map_value(&scale, side ? slope->after : slope->before);
        }
        g_autofree double *label_y = layout_labels(endpoint_y, finite_slopes->len);
        for (guint i = 0; i < finite_slopes->len; i++) {
            const Slope *slope = &g_array_index(finite_slopes, Slope, i);
            const char *color = svg_get_color(slope->color);
            svg_draw_circle(&svg, (Point){x, endpoint_y[i]}, 3.5, color, 1);
            svg_draw_number(&svg, (Point){x + (side ? 10 : -10), label_y[i]},
                            side ? ANCHOR_START : ANCHOR_END, color,
                            side ? slope->after : slope->before, 3);
            if (side == 0) {
                svg_draw_text(&svg, (Point){x - NUMBER_WIDTH - 4, label_y[i]}, ANCHOR_END, color,
                              slope->name);
                svg_draw_line(&svg, (Point){x, endpoint_y[i]},
                              (Point){axis_x[1], scale_map_value(&scale, slope->after)}, color, 2);
            }
            bottom = MAX(bottom, label_y[i]);
        }
    }
    return svg_finish(&svg, bottom + SVG_MARGIN);
}

// The sine and cosine are rounded to float, so that last-bit differences between math libraries
// cannot move a point.
static Point get_spoke_point(Point center, guint spoke, guint spoke_count, double radius) {
    double angle = 2 * G_PI * spoke / spoke_count;
    return (Point){center.x + radius * (float)sin(angle), center.y - radius * (float)cos(angle)};
}

char *plot_radar(const char *title, const char *const *spokes, const PlotSample *samples,
                 size_t count) {
    enum { RADIUS = 115, RING_COUNT = 4 };
    guint spoke_count = g_strv_length((char **)spokes);
    double name_width = 0;
    for (guint spoke = 0; spoke < spoke_count; spoke++) {
        name_width = MAX(name_width, svg_estimate_text_width(spokes[spoke]));
    }
    Svg svg = svg_start(title, MAX(SVG_WIDTH, 2 * (RADIUS + name_width + 2 * SVG_MARGIN)));
    Point legend_cursor = {0};
    for (size_t i = 0; i < count; i++) {
        svg_add_legend_entry(&svg, &legend_cursor, samples[i].name, samples[i].color);
    }
    Point center = {svg.width / 2, svg.top + SVG_LINE_HEIGHT + RADIUS};
    for (guint spoke = 0; spoke < spoke_count; spoke++) {
        svg_draw_line(&svg, center, get_spoke_point(center, spoke, spoke_count, RADIUS),
                      SVG_GRID_COLOR, 1);
        for (int ring = 1; ring <= RING_COUNT; ring++) {
            double radius = (double)RADIUS * ring / RING_COUNT;
            svg_draw_line(&svg, get_spoke_point(center, spoke, spoke_count, radius),
                          get_spoke_point(center, spoke + 1, spoke_count, radius), SVG_GRID_COLOR,
                          1);
        }
        Anchor anchor = 2 * spoke % spoke_count == 0 ? ANCHOR_MIDDLE
                        : 2 * spoke < spoke_count    ? ANCHOR_START
                                                     : ANCHOR_END;
        svg_draw_text(&svg, get_spoke_point(center, spoke, spoke_count, RADIUS + 12), anchor,
                      SVG_TEXT_COLOR, spokes[spoke]);
    }
    for (int ring = 1; ring < RING_COUNT; ring++) {
        svg_draw_number(&svg, (Point){center.x + 3, center.y - (double)RADIUS * ring / RING_COUNT},
                        ANCHOR_START, SVG_MUTED_COLOR, (double)ring / RING_COUNT, 2);
    }
    g_autofree Point *points = g_new(Point, spoke_count);
    for (size_t i = 0; i < count; i++) {
        size_t point_count = 0;
        for (guint spoke = 0; spoke < MIN(spoke_count, samples[i].count); spoke++) {
            double value = samples[i].values[spoke];
            if (isfinite(value)) {
                points[point_count++] =
                    get_spoke_point(center, spoke, spoke_count, RADIUS * CLAMP(value, 0, 1));
            }
        }
        svg_draw_path(&svg, points, point_count, svg_get_color(samples[i].color), PATH_FILLED);
    }
    return svg_finish(&svg, center.y + RADIUS + SVG_LINE_HEIGHT + SVG_MARGIN);
}
