// SVG primitives for the plots: shapes, text and scales. Lengths are in pixels.
#pragma once

#include "reporting/plot.h"

#include <glib.h>

#define SVG_TEXT_COLOR "#1f2933"
#define SVG_MUTED_COLOR "#5f6b7a"
#define SVG_GRID_COLOR "#e4e8ee"

enum { SVG_WIDTH = 480, SVG_MARGIN = 16, SVG_LINE_HEIGHT = 18 };

// The layout grows downward from the title; `top` is the y coordinate where free space starts.
typedef struct {
    GString *body;
    const char *title;
    double width, top;
} Svg;

Svg svg_start(const char *title, double width);
char *svg_finish(Svg *svg, double height);
int svg_parse_width(const char *file); // `file` is a result of svg_finish

const char *svg_get_color(int color_index);

typedef struct {
    double x, y;
} Point;

typedef enum { ANCHOR_START, ANCHOR_MIDDLE, ANCHOR_END, ANCHOR_VERTICAL } Anchor;

// An estimate, since the viewer's font is unknown. Long text is truncated as in svg_draw_text.
double svg_estimate_text_width(const char *text);
void svg_draw_text(Svg *svg, Point position, Anchor anchor, const char *color, const char *text);
void svg_draw_number(Svg *svg, Point position, Anchor anchor, const char *color, double value,
                     int decimals);
void svg_draw_line(Svg *svg, Point from, Point to, const char *color, double width);
void svg_draw_rect(Svg *svg, Point corner, Point opposite, const char *color, double opacity);
void svg_draw_circle(Svg *svg, Point position, double radius, const char *color, double opacity);

typedef enum { PATH_SOLID, PATH_DASHED, PATH_FILLED } PathStyle;
// A non-finite point leaves a gap in the path.
void svg_draw_path(Svg *svg, const Point *points, size_t count, const char *color, PathStyle style);

// Adds a legend entry below the title. Initialize `cursor` to {0} and pass it to each call.
void svg_add_legend_entry(Svg *svg, Point *cursor, const char *name, int color_index);

typedef struct {
    double low, high;
} Range;

#define RANGE_EMPTY ((Range){INFINITY, -INFINITY})
void range_include(Range *range, const double *values, size_t count);

// Maps values in [low, high] to pixel coordinates, with ticks at multiples of `step`.
typedef struct {
    double low, high, step;
    double from, to;
    int decimals;
    const char *label;
} Scale;

Scale scale_fit(Axis axis, Range data, double from, double to);
double scale_map_value(const Scale *scale, double value); // clamped to the scale's range

// Draw the ticks, the label, and grid lines between the two given pixel coordinates.
void svg_draw_x_axis(Svg *svg, const Scale *scale, double top, double bottom);
void svg_draw_y_axis(Svg *svg, const Scale *scale, double left, double right);
enum { SVG_X_AXIS_HEIGHT = 50, SVG_Y_AXIS_WIDTH = 64 };
