// The public API with g_autoptr support, for its clients in this tree.
#pragma once

#include "include/rtlens/rtlens.h"

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rtlens_context, rtlens_context_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rtlens_result, rtlens_result_free)
