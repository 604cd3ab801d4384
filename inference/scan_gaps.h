// What a scan did not read, and which of those gaps the user has accepted.
#pragma once

#include "trojan/circuit.h"

// Fills `unread` with the sorted gaps of `circuit`.
void scan_gaps_collect(Unread *unread, const Circuit *circuit);

// Accepts the entries whose file or name matches one of `patterns`, which may be NULL.
void scan_gaps_accept_matching(Unread *unread, char *const *patterns);

// Accepts the entries of `unread`, the gaps of `circuit`, that `trusted` also has: the same missing
// name, or the same unread text.
void scan_gaps_accept_trusted(Unread *unread, const Circuit *circuit, const Circuit *trusted);
