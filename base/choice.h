// Parses an option whose value is one of several names.
#pragma once

#include "base/error.h"

// Sets *index to the position of `value` in `choices` (NULL-terminated). A NULL `value` selects the
// first choice.
Status choice_parse(int *index, const char *option, const char *value, const char *const *choices);
