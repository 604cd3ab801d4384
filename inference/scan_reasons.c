// Generates the explanation of a finding.
#include "inference/scan.h"

#include <stdarg.h>

enum { RULE_TRIGGER, RULE_PAYLOAD, RULE_SINK, RULE_SPLICE, RULE_COPIES, RULE_LEAK };

const ScanRule scan_rules[] = {
    {"rare-trigger", "A condition that seldom holds, or a flag that stays set"},
    {"payload", "Logic that such a condition controls"},
    {"reaches-no-output", "A register whose value reaches no output"},
    {"altered-bit", "One bit altered in a bus that is otherwise passed on"},
    {"copied-xor", "One XOR stored in many bits, as for a power side channel"},
    {"new-path", "A change shows existing data on an output"},
    {0}};

typedef struct {
    const Circuit *circuit;
    const Finding *finding;
    const GArray *changes;
    GPtrArray *reasons;
    GPtrArray *scratch; // owns the strings that reasons are formatted from
} ReasonBuilder;

static void add_reason(ReasonBuilder *builder, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_reason(ReasonBuilder *builder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(builder->reasons, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static const char *retain_string(ReasonBuilder *builder, char *text) {
    g_ptr_array_add(builder->scratch, text);
    return text;
}

// Returns the name of `signal` in the block of `context_cell`, or else in the block of its first
// use.
static const char *get_signal_name(ReasonBuilder *builder, uint32_t context_cell, uint32_t signal) {
    char *name = circuit_find_signal_name(builder->circuit, signal, context_cell);
    name = name ? name : circuit_find_signal_name(builder->circuit, signal, signal);
    return name ? retain_string(builder, name) : "a signal";
}

// Returns "line N", or "FILE:N" if `cell` is not in the finding's file.
static const char *format_location(ReasonBuilder *builder, uint32_t cell) {
    const char *file = circuit_get_block(builder->circuit, cell)->block.file;
    bool is_same_file =
        g_str_equal(file, circuit_get_block(builder->circuit, builder->finding->cell)->block.file);
    return retain_string(builder, g_strdup_printf("%s%s%u", is_same_file ? "line" : file,
                                                  is_same_file ? " " : ":",
                                                  circuit_get_cell(builder->circuit, cell)->line));
}

static const char *describe_payload(ReasonBuilder *builder, const Payload *payload) {
    static const char *const phrases[][2] = {
        [PAYLOAD_FORCES] = {"forces ", " to a constant in place of its data"},
        [PAYLOAD_ALTERS] = {"gives ", " an altered copy of its data"},
        [PAYLOAD_FLIPS] = {"is XORed or added into live data", NULL},
        [PAYLOAD_REPLACES] = {"gives ", " other data in place of its own"},
        [PAYLOAD_IDLES] = {"runs ", ", which reaches no output"},
        [PAYLOAD_EXPOSES] = {"lets data into ", ", which otherwise gets none"},
        [PAYLOAD_GATES] = {"masks a live signal or holds back a branch", NULL},
        [PAYLOAD_SELECTS] = {"selects a value for ", ""},
        [PAYLOAD_STEERS] = {"steers ", ""}};
    const char *const *phrase = phrases[payload->kind];
    const char *name = phrase[1] ? get_signal_name(builder, payload->cell, payload->target) : NULL;
    return retain_string(builder, g_strconcat(phrase[0], name, phrase[1], NULL));
}

static void add_trigger_reasons(ReasonBuilder *builder, const TrojanCandidate *candidate) {
    const FanoutImpact *impact = &candidate->impact;
    Rarity rarity =
        candidate->nonessential_rarity.origin ? candidate->nonessential_rarity : candidate->rarity;
    if (rarity.match_bits > 0) {
        add_reason(builder, "needs %s%d bit%s of data to match, at once or in turn",
                   rarity.match_bits == MAX_CONDITION_BITS ? "at least " : "about ",
                   rarity.match_bits, rarity.match_bits == 1 ? "" : "s");
    }
    if (rarity.wait_bits > 1) {
        add_reason(builder, "waits for a count of %s2^%d",
                   rarity.wait_bits >= MAX_CONDITION_BITS - 1 ? "at least " : "about ",
                   rarity.wait_bits);
    }
    if (impact->latch) {
        add_reason(builder, "%s holds it until reset",
                   get_signal_name(builder, builder->finding->cell, impact->latch));
    }
    if (impact->payload_count > 0) {
        add_reason(builder, "%s (%s)", describe_payload(builder, impact->payloads),
                   format_location(builder, impact->payloads->cell));
    }
    if (impact->payload_count > 0 && impact->loss_count == 0 &&
        (candidate->nonessential_rarity.origin || impact->latch)) {
        add_reason(builder, "no output or live register needs it");
    }
    if (builder->reasons->len == 0) {
        add_reason(builder, "depends on a counter");
    }
}

static int add_finding_reasons(ReasonBuilder *builder) {
    const Finding *finding = builder->finding;
    const TrojanCandidate *candidate = finding->candidate;
    uint32_t target = circuit_get_cell(builder->circuit, candidate->cell)->target;
    if (finding->payload) {
        add_reason(builder, "the condition at %s %s",
                   format_location(builder, candidate_get_origin(candidate)),
                   describe_payload(builder, finding->payload));
        return RULE_PAYLOAD;
    }
    switch (candidate->kind) {
    case CANDIDATE_SINK:
        add_reason(builder, "the register %s reaches no output",
                   get_signal_name(builder, candidate->cell, target));
        if (candidate->module_is_sink) {
            add_reason(builder, "nor does anything else in its module");
        }
        return RULE_SINK;
    case CANDIDATE_LEAK:
        add_reason(
            builder, "%s",
            g_array_index(builder->changes, ScanChange, candidate->change.path_index).description);
        if (candidate->change.old_exposure > MIXING_NONE) {
            add_reason(builder, "no output of the trusted version shows it");
        }
        return RULE_LEAK;
    case CANDIDATE_SPLICE:
        add_reason(builder,
                   "one bit of a %u-bit bus is XORed with another signal, and the rest pass as "
                   "they are",
                   candidate->bit_count);
        return RULE_SPLICE;
    case CANDIDATE_REPLICATED_XOR:
        add_reason(builder,
                   "the same XOR is stored in %u bits of %s, which would make it show in the "
                   "power drawn",
                   candidate->bit_count, get_signal_name(builder, candidate->cell, target));
        return RULE_COPIES;
    default:
        add_trigger_reasons(builder, candidate);
        return RULE_TRIGGER;
    }
}

ScanFinding scan_explain_finding(const Circuit *circuit, const Finding *finding,
                                 const GArray *changes) {
    g_autoptr(GPtrArray) scratch = g_ptr_array_new_with_free_func(g_free);
    ReasonBuilder builder = {circuit, finding, changes, g_ptr_array_new(), scratch};
    int rule = add_finding_reasons(&builder);
    g_ptr_array_add(builder.reasons, NULL);
    return (ScanFinding){&circuit_get_block(circuit, finding->cell)->block,
                         circuit_get_cell(circuit, finding->cell)->line, finding->score,
                         scan_rules[rule].id,
                         .reasons = (GStrv)g_ptr_array_free(builder.reasons, FALSE)};
}
