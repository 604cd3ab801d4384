// Recognizes an IP that is a renamed or copied one, by its blocks' tokens.
#pragma once

#include "rtl/design/design.h"

typedef struct IpOrigins IpOrigins;

IpOrigins *ip_origins_new(void);
void ip_origins_free(IpOrigins *origins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IpOrigins, ip_origins_free)

// Call it for the snapshots in the order of history.
void ip_origins_add_snapshot(IpOrigins *origins, const char *ip, const Design *snapshot);

// Returns the earlier IP that had more than half of the blocks in the first snapshot of `ip`, or
// that IP's origin in turn. Without one, returns `ip`.
const char *ip_origins_find(const IpOrigins *origins, const char *ip);
