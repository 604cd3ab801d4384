// Which settings the model of a locator run ignores.
#pragma once

#include "base/error.h"

// The task's check_override callback.
Status overrides_check_used(const void *train_settings, const char *key,
                            const char *const *override_keys);
