// Inserts a synthetic Trojan into a clean design, to make a labeled training example. The classes
// cover the activation mechanisms and effects of Trust-Hub's taxonomy that RTL can express.
#pragma once

#include "base/random.h"
#include "trojan/circuit.h"

typedef enum {
    TRIGGER_ALWAYS_ON,
    TRIGGER_TIMER,       // a count of clock cycles
    TRIGGER_EVENT_COUNT, // a count of the host's events
    TRIGGER_MATCH_COUNT, // a count of one data value
    TRIGGER_THRESHOLD,   // an extreme value, as from a sensor
    TRIGGER_INPUT_VALUE,
    TRIGGER_INTERNAL_STATE, // values of several internal signals at once
    TRIGGER_SEQUENCE,       // values in turn, through a state machine
    TRIGGER_HISTORY,        // values in turn, through a shift register
    TRIGGER_CLASS_COUNT
} TriggerClass;

typedef enum {
    ATTACK_FLIP, // these four change the function
    ATTACK_FORCE,
    ATTACK_REPLACE,
    ATTACK_OFFSET,
    ATTACK_BLOCK, // denial of service
    ATTACK_STALL, // degraded performance
    ATTACK_LEAK_OUTPUT,
    ATTACK_LEAK_PORT, // this and the next two may be always on
    ATTACK_SIDE_CHANNEL,
    ATTACK_DRAIN, // wasted power
    ATTACK_CLASS_COUNT
} AttackClass;

extern const char *const trigger_class_names[]; // both are NULL-terminated
extern const char *const attack_class_names[];

typedef struct {
    TriggerClass trigger;
    AttackClass attack;
} TrojanClass;

static inline bool trojan_class_is_valid(TrojanClass trojan_class) {
    return trojan_class.trigger != TRIGGER_ALWAYS_ON || trojan_class.attack >= ATTACK_LEAK_PORT;
}

typedef struct {
    const LoadedFile *file;
    GString *text;  // the new content of `file`
    GString *logic; // the added declarations and logic, then the rewritten statements
} TrojanVariant;

void trojan_variant_clear(TrojanVariant *variant);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrojanVariant, trojan_variant_clear)

// The modules of a design that can host a Trojan.
typedef struct TrojanHost TrojanHost;
TrojanHost *trojan_host_new(const Circuit *circuit); // borrows `circuit`
void trojan_host_free(TrojanHost *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrojanHost, trojan_host_free)

// Returns false if it finds no module with the clock, signals and statements that the class needs.
// `variant` must be zeroed.
bool trojan_generate_variant(TrojanVariant *variant, const TrojanHost *host,
                             TrojanClass trojan_class, Random *random);
