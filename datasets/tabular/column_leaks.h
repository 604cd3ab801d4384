// Detects columns that identify a row or its capture rather than describe its traffic. Captures are
// usually labeled as a whole, so such a column leaks the label.
#pragma once

#include "datasets/tabular/column.h"

// Whether `key` names an identifier, an address, a port, a time, or a copy of the label.
bool column_key_leaks_label(const char *key);

// Whether the values are addresses, dates, timestamps or row counters, whatever the column's name.
bool column_values_leak_label(const Column *column);
