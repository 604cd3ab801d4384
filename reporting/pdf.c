// Replays the elements that svg.c writes through libharu, which is loaded on first use.
#include "reporting/pdf.h"

#include "base/shared_library.h"

#include <hpdf.h>
#include <math.h>

// clang-format off
#define HARU_FUNCTIONS(X) \
    X(New) X(Free) X(GetError) X(AddPage) X(GetFont) X(SaveToStream) X(GetStreamSize) \
    X(ReadFromStream) X(CreateExtGState) X(ExtGState_SetAlphaFill) X(Page_SetExtGState) \
    X(Page_SetWidth) X(Page_SetHeight) X(Page_Concat) X(Page_GSave) X(Page_GRestore) \
    X(Page_SetRGBFill) X(Page_SetRGBStroke) X(Page_SetLineWidth) X(Page_SetLineJoin) \
    X(Page_SetDash) X(Page_MoveTo) X(Page_LineTo) X(Page_ClosePath) X(Page_Rectangle) \
    X(Page_Circle) X(Page_Fill) X(Page_Stroke) X(Page_FillStroke) X(Page_BeginText) \
    X(Page_EndText) X(Page_SetFontAndSize) X(Page_TextWidth) X(Page_SetTextMatrix) \
    X(Page_ShowText)
// clang-format on
#define HARU_MEMBER(name) typeof(HPDF_##name) *(name);
#define HARU_SYMBOL(name) {"HPDF_" #name, (void *)&haru.name},

static struct {
    HARU_FUNCTIONS(HARU_MEMBER)
} haru;

static constexpr float POINTS_PER_PIXEL = 0.75F;
static constexpr float MAX_PAGE_POINTS = 14400; // the PDF format's limit

// Returns an error message, or NULL on success.
static void *load_haru(void *) {
    const SharedSymbol symbols[] = {HARU_FUNCTIONS(HARU_SYMBOL)};
    return g_strdup(
        shared_library_load("libhpdf.so.2.4", RTLD_LOCAL, symbols, G_N_ELEMENTS(symbols)));
}

// The page's coordinates are the SVG's: pixels, with y pointing down.
typedef struct {
    HPDF_Doc document;
    HPDF_Page page;
    HPDF_ExtGState opacities[101]; // by percentage, created on first use
    float width, height;
    bool is_title;
    float x, y, anchor_fraction; // of the open text element
    bool is_vertical;
} Converter;

typedef struct {
    const char **names, **values;
} Attributes;

static const char *get_attribute(Attributes attributes, const char *name,
                                 const char *default_value) {
    for (int i = 0; attributes.names[i]; i++) {
        if (g_str_equal(attributes.names[i], name)) {
            return attributes.values[i];
        }
    }
    return default_value;
}

static float get_number(Attributes attributes, const char *name, const char *default_value) {
    return (float)g_ascii_strtod(get_attribute(attributes, name, default_value), NULL);
}

// Parses #rgb or #rrggbb. Returns false for "none".
static bool set_color(HPDF_Page page, typeof(haru.Page_SetRGBFill) setter, const char *color) {
    if (*color != '#') {
        return false;
    }
    size_t digit_count = strlen(color + 1) / 3;
    float channels[3];
    for (size_t i = 0; i < 3; i++) {
        const char *digits = color + 1 + i * digit_count;
        channels[i] = (float)(16 * g_ascii_xdigit_value(digits[0]) +
                              g_ascii_xdigit_value(digits[digit_count - 1])) /
                      255;
    }
    setter(page, channels[0], channels[1], channels[2]);
    return true;
}

static void set_fill_opacity(Converter *converter, float opacity) {
    long percentage = CLAMP(lroundf(100 * opacity), 0, 100);
    if (percentage == 100) {
        return;
    }
    HPDF_ExtGState *state = &converter->opacities[percentage];
    if (!*state) {
        *state = haru.CreateExtGState(converter->document);
        haru.ExtGState_SetAlphaFill(*state, (float)percentage / 100);
    }
    haru.Page_SetExtGState(converter->page, *state);
}

static void start_page(Converter *converter, Attributes attributes) {
    converter->width = get_number(attributes, "width", "");
    converter->height = get_number(attributes, "height", "");
    float scale =
        MIN(POINTS_PER_PIXEL, (MAX_PAGE_POINTS - 1) / MAX(converter->width, converter->height));
    haru.Page_SetWidth(converter->page, MAX(scale * converter->width, 3));
    haru.Page_SetHeight(converter->page, MAX(scale * converter->height, 3));
    haru.Page_Concat(converter->page, scale, 0, 0, -scale, 0, scale * converter->height);
    haru.Page_SetLineJoin(converter->page, HPDF_ROUND_JOIN);
}

static void draw_path(HPDF_Page page, Attributes attributes, bool is_filled) {
    const char *commands = get_attribute(attributes, "d", "");
    if (!*commands || *commands == 'Z') {
        return;
    }
    set_color(page, haru.Page_SetRGBStroke, get_attribute(attributes, "stroke", "none"));
    haru.Page_SetLineWidth(page, get_number(attributes, "stroke-width", "1"));
    if (get_attribute(attributes, "stroke-dasharray", NULL)) {
        haru.Page_SetDash(page, (HPDF_REAL[]){5, 4}, 2, 0);
    }
    for (char *end = NULL; *commands == 'M' || *commands == 'L'; commands = end) {
        float x = (float)g_ascii_strtod(commands + 1, &end);
        float y = (float)g_ascii_strtod(end, &end);
        (*commands == 'M' ? haru.Page_MoveTo : haru.Page_LineTo)(page, x, y);
    }
    if (*commands == 'Z') {
        haru.Page_ClosePath(page);
    }
    (is_filled ? haru.Page_FillStroke : haru.Page_Stroke)(page);
}

static void start_element(GMarkupParseContext *, const char *element, const char **names,
                          const char **values, void *state, GError **) {
    Converter *converter = state;
    HPDF_Page page = converter->page;
    Attributes attributes = {names, values};
    if (g_str_equal(element, "svg")) {
        start_page(converter, attributes);
    }
    haru.Page_GSave(page);
    bool is_filled =
        set_color(page, haru.Page_SetRGBFill, get_attribute(attributes, "fill", "none"));
    set_fill_opacity(converter, get_number(attributes, "opacity", "1") *
                                    get_number(attributes, "fill-opacity", "1"));
    if (g_str_equal(element, "g")) {
        converter->is_title = true;
    } else if (g_str_equal(element, "path")) {
        draw_path(page, attributes, is_filled);
    } else if (g_str_equal(element, "circle")) {
        haru.Page_Circle(page, get_number(attributes, "cx", ""), get_number(attributes, "cy", ""),
                         get_number(attributes, "r", ""));
        haru.Page_Fill(page);
    } else if (g_str_equal(element, "rect") &&
               get_attribute(attributes, "x", NULL)) { // the background has no x
        haru.Page_Rectangle(page, get_number(attributes, "x", ""), get_number(attributes, "y", ""),
                            get_number(attributes, "width", ""),
                            get_number(attributes, "height", ""));
        haru.Page_Fill(page);
    } else if (g_str_equal(element, "text")) {
        const char *anchor = get_attribute(attributes, "text-anchor", "start");
        converter->x = get_number(attributes, "x", "");
        converter->y = get_number(attributes, "y", "");
        converter->anchor_fraction = g_str_equal(anchor, "end")      ? 1
                                     : g_str_equal(anchor, "middle") ? 0.5F
                                                                     : 0;
        converter->is_vertical = get_attribute(attributes, "transform", NULL) != NULL;
    }
}

static void end_element(GMarkupParseContext *, const char *element, void *state, GError **) {
    Converter *converter = state;
    converter->is_title &= !g_str_equal(element, "g");
    haru.Page_GRestore(converter->page);
}

// PDF's standard fonts cover Windows-1252. Any other character is spelled as in the LaTeX tables.
static char *encode_text(const char *text, size_t length) {
    GString *encoded = g_string_new(NULL);
    for (const char *cursor = text; cursor < text + length; cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        if (character == 0x2013 || character == 0x2212) { // en dash and minus sign
            g_string_append_c(encoded, '\x96');
        } else if (character == 0x2026) { // ellipsis
            g_string_append_c(encoded, '\x85');
        } else if (character < 0x7f || (character >= 0xa0 && character <= 0xff)) {
            g_string_append_c(encoded, (char)character);
        } else {
            g_string_append_printf(encoded, "[U+%04X]", character);
        }
    }
    return g_string_free(encoded, FALSE);
}

static void draw_text(GMarkupParseContext *context, const char *text, gsize length, void *state,
                      GError **) {
    const Converter *converter = state;
    HPDF_Page page = converter->page;
    if (length == 0 || g_strcmp0(g_markup_parse_context_get_element(context), "text") != 0) {
        return;
    }
    g_autofree char *encoded = encode_text(text, length);
    haru.Page_BeginText(page);
    haru.Page_SetFontAndSize(page,
                             haru.GetFont(converter->document,
                                          converter->is_title ? "Helvetica-Bold" : "Helvetica",
                                          "WinAnsiEncoding"),
                             converter->is_title ? 13 : 12);
    float offset = converter->anchor_fraction * haru.Page_TextWidth(page, encoded);
    if (converter->is_vertical) { // svg_draw_text rotates about a point 4 pixels above the baseline
        haru.Page_SetTextMatrix(page, 0, -1, -1, 0, converter->x + 4, converter->y - 4 + offset);
    } else {
        haru.Page_SetTextMatrix(page, 1, 0, 0, -1, converter->x - offset, converter->y);
    }
    haru.Page_ShowText(page, encoded);
    haru.Page_EndText(page);
}

static Status write_document(GString *out, HPDF_Doc document, const char *svg) {
    static const GMarkupParser parser = {
        .start_element = start_element, .end_element = end_element, .text = draw_text};
    Converter converter = {.document = document, .page = haru.AddPage(document)};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_DEFAULT_FLAGS, &converter, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_markup_parse_context_parse(context, svg, -1, &error)) {
        return error_failed("cannot convert a figure to PDF: %s", error->message);
    }
    if (haru.GetError(document) != HPDF_OK || haru.SaveToStream(document) != HPDF_OK) {
        return error_failed("cannot convert a figure to PDF: libharu error 0x%lX",
                            haru.GetError(document));
    }
    HPDF_UINT32 size = haru.GetStreamSize(document);
    size_t start = out->len;
    haru.ReadFromStream(document, (HPDF_BYTE *)g_string_set_size(out, start + size)->str + start,
                        &size);
    return STATUS_OK;
}

Status pdf_convert_svg(GString *out, const char *svg) {
    static GOnce once = G_ONCE_INIT;
    const char *load_error = g_once(&once, load_haru, NULL);
    if (load_error) {
        return error_failed("cannot load libharu, which PDF figures require: %s", load_error);
    }
    HPDF_Doc document = haru.New(NULL, NULL);
    if (!document) {
        return error_failed("cannot convert a figure to PDF: out of memory");
    }
    Status status = write_document(out, document, svg);
    haru.Free(document);
    return status;
}
