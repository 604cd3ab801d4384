// A column's ID is the set of the terms in its name, as a bit mask.
#include "datasets/tabular/flow_schema.h"

#include <glib.h>
#include <string.h>

enum { TERM_PACKET, TERM_BYTE, TERM_ADDRESS, TERM_PORT };
enum { MAX_SPELLINGS = 4, MIN_TERM_COUNT = 3 };

// Each term's spellings, longest first. CIC-IDS2017 has "Fwd Header Length" twice, and the second
// is read as "Fwd Header Length.1".
static const char *const terms[][MAX_SPELLINGS] = {
    [TERM_PACKET] = {"packets", "packet", "pkts", "pkt"},
    [TERM_BYTE] = {"bytes", "byts"},
    [TERM_ADDRESS] = {"ip"},
    [TERM_PORT] = {"port"},
    {"source", "src"},
    {"destination", "dst"},
    {"forward", "fwd"},
    {"backward", "bwd"},
    {"flow"},
    {"subflow"},
    {"total", "tot"},
    {"lengthof", "length1", "length", "len"},
    {"header"},
    {"segment", "seg"},
    {"size"},
    {"iat"},
    {"min"},
    {"max"},
    {"mean"},
    {"std"},
    {"variance", "var"},
    {"average", "avg"},
    {"flags", "flag"},
    {"count", "cnt"},
    {"fin"},
    {"syn"},
    {"rst"},
    {"psh"},
    {"ack"},
    {"urg"},
    {"ece"},
    {"cwr", "cwe"},
    {"init"},
    {"win"},
    {"act"},
    {"data"},
    {"rate"},
    {"bulk", "blk", "b"},
    {"s"}, // per second
};
static_assert(G_N_ELEMENTS(terms) <= 64, "a set of terms is a uint64_t");

// Returns `seen` plus the terms of `rest`, or 0 unless `rest` is a sequence of other, distinct
// terms. It backtracks, since "pktsize" starts with "pkts".
static uint64_t parse_terms(const char *rest, uint64_t seen) {
    if (!*rest) {
        return seen;
    }
    for (size_t term = 0; term < G_N_ELEMENTS(terms); term++) {
        for (int i = 0; !(seen >> term & 1U) && i < MAX_SPELLINGS && terms[term][i]; i++) {
            const char *spelling = terms[term][i];
            uint64_t mask = *rest == *spelling && g_str_has_prefix(rest, spelling)
                                ? parse_terms(rest + strlen(spelling), seen | (uint64_t)1 << term)
                                : 0;
            if (mask) {
                return mask;
            }
        }
    }
    return 0;
}

// Word order matters in other tools' names, such as "sbytes" and "Bytes/s", or "Avg Bytes/Packet"
// and "Avg Packets/Bytes". CICFlowMeter has no names of those forms.
uint64_t flow_schema_identify_column(const char *key) {
    uint64_t mask = parse_terms(key, 0);
    bool is_endpoint = mask & (1U << TERM_ADDRESS | 1U << TERM_PORT);
    bool is_ratio = mask >> TERM_PACKET & mask >> TERM_BYTE & 1U;
    return !is_ratio && (is_endpoint || __builtin_popcountll(mask) >= MIN_TERM_COUNT) ? mask : 0;
}
