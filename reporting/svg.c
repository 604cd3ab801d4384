#include "reporting/svg.h"

#include "reporting/markup.h"

#include <math.h>
#include <string.h>

enum { MAX_TEXT_LENGTH = 60, MAX_TICKS = 7 };

const char *svg_get_color(int color_index) {
    static const char *const palette[COLOR_COUNT] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e69f00", "#56b4e9", "#5d3a9b", "#7a5c29"};
    return color_index < 0 ? "#8a94a3" : palette[color_index % COLOR_COUNT];
}

static char *truncate_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    glong length = g_utf8_strlen(valid, -1);
    if (length <= MAX_TEXT_LENGTH) {
        return g_steal_pointer(&valid);
    }
    g_autofree char *head = g_utf8_substring(valid, 0, MAX_TEXT_LENGTH / 2 - 1);
    return g_strconcat(head, "…", g_utf8_offset_to_pointer(valid, length - MAX_TEXT_LENGTH / 2),
                       NULL);
}

double svg_estimate_text_width(const char *text) {
    g_autofree char *truncated = truncate_text(text);
    double width = 6.8 * markup_get_display_width(truncated);
    for (const char *c = truncated; *c; c++) {
        width += strchr(" .,:;'()-/fijlrt", *c)              ? -3
                 : strchr("mwMW@%", *c)                      ? 4
                 : g_ascii_isupper(*c) && !strchr("IJL", *c) ? 1.6
                                                             : 0;
    }
    return width;
}

Svg svg_start(const char *title, double width) {
    Svg svg = {g_string_new(NULL), title, width, SVG_MARGIN};
    if (title) {
        svg.width = MAX(width, 1.2 * svg_estimate_text_width(title) + 2 * SVG_MARGIN);
        g_string_append(svg.body, "<g font-size=\"13\" font-weight=\"bold\">");
        svg_draw_text(&svg, (Point){SVG_MARGIN, svg.top + 6}, ANCHOR_START, SVG_TEXT_COLOR, title);
        g_string_append(svg.body, "</g>\n");
        svg.top += SVG_LINE_HEIGHT + 8;
    }
    return svg;
}

char *svg_finish(Svg *svg, double height) {
    GString *file = g_string_new(NULL);
    g_string_append_printf(
        file,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
        "viewBox=\"0 0 %.0f %.0f\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" "
        "role=\"img\" aria-label=\"",
        svg->width, height, svg->width, height);
    markup_escape_xml(file, svg->title ? svg->title : "Figure");
    g_autofree char *body = g_string_free(g_steal_pointer(&svg->body), FALSE);
    g_string_append_printf(
        file, "\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n", body);
    return g_string_free(file, FALSE);
}

int svg_parse_width(const char *file) {
    return (int)g_ascii_strtoll(strstr(file, "width=\"") + strlen("width=\""), NULL, 10);
}

void svg_draw_text(Svg *svg, Point position, Anchor anchor, const char *color, const char *text) {
    static const char *const anchors[] = {"start", "middle", "end", "middle"};
    if (!text) {
        return;
    }
    g_string_append_printf(svg->body, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\"",
                           position.x, position.y + 4, anchors[anchor], color);
    if (anchor == ANCHOR_VERTICAL) {
        g_string_append_printf(svg->body, " transform=\"rotate(-90 %.1f %.1f)\"", position.x,
                               position.y);
    }
    g_string_append_c(svg->body, '>');
    g_autofree char *truncated = truncate_text(text);
    markup_escape_xml(svg->body, truncated);
    g_string_append(svg->body, "</text>\n");
}

void svg_draw_number(Svg *svg, Point position, Anchor anchor, const char *color, double value,
                     int decimals) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (fabs(value) >= 1e7 || decimals > 6) {
        g_string_printf(text, "%.3g", value);
    } else {
        markup_append_number(text, value, decimals, false);
    }
    svg_draw_text(svg, position, anchor, color, isfinite(value) ? text->str : "–");
}

void svg_draw_line(Svg *svg, Point from, Point to, const char *color, double width) {
    g_string_append_printf(svg->body,
                           "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%g\"/>\n",
                           from.x, from.y, to.x, to.y, color, width);
}

void svg_draw_rect(Svg *svg, Point corner, Point opposite, const char *color, double opacity) {
    g_string_append_printf(svg->body,
                           "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"1.5\" "
                           "fill=\"%s\" opacity=\"%.2f\"/>\n",
                           MIN(corner.x, opposite.x), MIN(corner.y, opposite.y),
                           fabs(opposite.x - corner.x), fabs(opposite.y - corner.y), color,
                           opacity);
}

void svg_draw_circle(Svg *svg, Point position, double radius, const char *color, double opacity) {
    if (isfinite(position.x) && isfinite(position.y)) {
        g_string_append_printf(
            svg->body, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" fill=\"%s\" opacity=\"%g\"/>\n",
            position.x, position.y, radius, color, opacity);
    }
}

void svg_draw_path(Svg *svg, const Point *points, size_t count, const char *color,
                   PathStyle style) {
    g_string_append(svg->body, "<path d=\"");
    bool in_subpath = false;
    for (size_t i = 0; i < count; i++) {
        bool is_finite = isfinite(points[i].x) && isfinite(points[i].y);
        if (is_finite) {
            g_string_append_printf(svg->body, "%c%.1f %.1f", in_subpath ? 'L' : 'M', points[i].x,
                                   points[i].y);
        }
        in_subpath = is_finite;
    }
    g_string_append_printf(
        svg->body,
        "%s\" fill=\"%s\" stroke=\"%s\" stroke-width=\"1.7\" stroke-linejoin=\"round\"%s",
        style == PATH_FILLED && count ? "Z" : "", style == PATH_FILLED ? color : "none", color,
        style == PATH_FILLED   ? " fill-opacity=\"0.1\"/>\n"
        : style == PATH_DASHED ? " stroke-dasharray=\"5 4\"/>\n"
                               : "/>\n");
}

void svg_add_legend_entry(Svg *svg, Point *cursor, const char *name, int color_index) {
    if (!name) {
        return;
    }
    double width = 15 + svg_estimate_text_width(name);
    if (cursor->x == 0 || cursor->x + width > svg->width - SVG_MARGIN) {
        svg->top += cursor->x == 0 ? 6 : 0;
        *cursor = (Point){SVG_MARGIN, svg->top - 2};
        svg->top += SVG_LINE_HEIGHT;
    }
    svg_draw_rect(svg, (Point){cursor->x, cursor->y - 5}, (Point){cursor->x + 10, cursor->y + 5},
                  svg_get_color(color_index), 1);
    svg_draw_text(svg, (Point){cursor->x + 15, cursor->y}, ANCHOR_START, SVG_TEXT_COLOR, name);
    cursor->x += width + 14;
}

void range_include(Range *range, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (fabs(values[i]) < 1e150) { // the bound prevents overflow in later arithmetic
            range->low = MIN(range->low, values[i]);
            range->high = MAX(range->high, values[i]);
        }
    }
}

// Picks the smallest of 1, 2 and 5 times a power of ten that yields at most MAX_TICKS ticks. Avoids
// log10, whose last bit may differ between machines.
static void choose_tick_step(Scale *scale) {
    double min_step = (scale->high - scale->low) / (MAX_TICKS - 1) * 0.999;
    double power = 1;
    int decimals = 0;
    for (; power > min_step; decimals++) {
        power /= 10;
    }
    while (power * 10 <= min_step) {
        power *= 10;
    }
    int factor = min_step <= power ? 1 : min_step <= 2 * power ? 2 : min_step <= 5 * power ? 5 : 10;
    scale->step = factor * power;
    scale->decimals = MAX(decimals - (factor == 10), 0);
}

Scale scale_fit(Axis axis, Range data, double from, double to) {
    bool is_auto_range = !(axis.low < axis.high);
    Range range = !is_auto_range ? (Range){axis.low, axis.high} : data;
    if (range.low > range.high) {
        range = (Range){0, 1};
    } else if (range.high - range.low <= 1e-9 * fabs(range.low) + 1e-30) {
        double padding = fabs(range.low) > 1e-20 ? fabs(range.low) / 10 : 1;
        range = (Range){range.low - padding, range.high + padding};
    }
    Scale scale = {range.low, range.high, 1, from, to, 0, axis.label};
    choose_tick_step(&scale);
    if (is_auto_range) {
        scale.low = floor(scale.low / scale.step + 1e-9) * scale.step;
        scale.high = ceil(scale.high / scale.step - 1e-9) * scale.step;
    }
    return scale;
}

double scale_map_value(const Scale *scale, double value) {
    double fraction = (value - scale->low) / (scale->high - scale->low);
    return isfinite(value) ? scale->from + CLAMP(fraction, 0, 1) * (scale->to - scale->from) : NAN;
}

// Returns NaN if `tick` is past the last one.
static double get_tick_value(const Scale *scale, int tick) {
    double multiple = ceil(scale->low / scale->step - 1e-6) + tick;
    return multiple <= scale->high / scale->step + 1e-6 ? multiple * scale->step + 0.0 : NAN;
}

void svg_draw_x_axis(Svg *svg, const Scale *scale, double top, double bottom) {
    for (int tick = 0; isfinite(get_tick_value(scale, tick)); tick++) {
        double value = get_tick_value(scale, tick);
        double x = scale_map_value(scale, value);
        svg_draw_line(svg, (Point){x, top}, (Point){x, bottom}, SVG_GRID_COLOR, 1);
        svg_draw_number(svg, (Point){x, bottom + 12}, ANCHOR_MIDDLE, SVG_MUTED_COLOR, value,
                        scale->decimals);
    }
    svg_draw_text(svg, (Point){(scale->from + scale->to) / 2, bottom + 31}, ANCHOR_MIDDLE,
                  SVG_MUTED_COLOR, scale->label);
}

void svg_draw_y_axis(Svg *svg, const Scale *scale, double left, double right) {
    for (int tick = 0; isfinite(get_tick_value(scale, tick)); tick++) {
        double value = get_tick_value(scale, tick);
        double y = scale_map_value(scale, value);
        svg_draw_line(svg, (Point){left, y}, (Point){right, y}, SVG_GRID_COLOR, 1);
        svg_draw_number(svg, (Point){left - 6, y}, ANCHOR_END, SVG_MUTED_COLOR, value,
                        scale->decimals);
    }
    svg_draw_text(svg, (Point){SVG_MARGIN, (scale->from + scale->to) / 2}, ANCHOR_VERTICAL,
                  SVG_MUTED_COLOR, scale->label);
}
