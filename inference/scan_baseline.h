// A file of accepted findings: on each line, a fingerprint and the reason for accepting it.
#pragma once

#include "base/error.h"

#include <glib.h>

enum { FINGERPRINT_DIGITS = 16 };

// Sets *reasons to a map from each fingerprint, in lowercase hexadecimal, to its reason.
Status scan_baseline_read(GHashTable **reasons, const char *path);
