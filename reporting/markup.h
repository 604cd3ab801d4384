// Escapes text and formats numbers for each output format. Arbitrary bytes become one line of
// literal text.
#pragma once

#include <glib.h>

void markup_escape_xml(GString *out, const char *text); // HTML or SVG content or quoted attribute
void markup_escape_latex(GString *out, const char *text);
void markup_escape_markdown(GString *out, const char *text);

// Never appends "-0.0". If `show_sign`, non-negative numbers start with "+".
void markup_append_number(GString *out, double value, int decimals, bool show_sign);

// Returns the width of `text` in terminal columns.
int markup_get_display_width(const char *text);
