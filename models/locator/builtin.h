// The model files embedded in the executable.
#pragma once

#include <glib.h>

#define MODEL_LITE "lite"
#define MODEL_FULL "full"
#define MODEL_SITES "sites"
#define MODEL_DEFAULT MODEL_LITE

// Returns NULL unless `name` is one of the above.
GBytes *builtin_model_get_bytes(const char *name);
