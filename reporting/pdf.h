// Converts a figure to PDF, which pdflatex can include.
#pragma once

#include "base/error.h"

// Appends a one-page PDF to `out`. `svg` is a result of svg_finish; no other SVG is supported.
Status pdf_convert_svg(GString *out, const char *svg);
