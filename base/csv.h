// CSV output that is safe from formula injection in spreadsheets.
#pragma once

#include <glib.h>

// Appends `text` as one quoted UTF-8 cell, without a separator. A leading formula character is
// escaped with an apostrophe, so do not pass numbers. Control characters other than tab and line
// feed become spaces, and `text` is truncated to a spreadsheet's cell limit.
void csv_append_text(GString *out, const char *text);
