// Internal interface of the generator. Every added name starts with `ht_`.
#pragma once

#include "trojan/generator/generator.h"

typedef struct {
    const char *name;
    uint32_t width;
    uint32_t offset; // of its declaration
    NodeCategory category;
} HostSignal;

// An assignment of a whole live signal, outside a reset. Offsets are in its file.
typedef struct {
    HostSignal target;
    uint32_t start, value_start, end; // `end` is that of the value, before the semicolon
    uint32_t block_start;
    bool is_procedural, is_nonblocking;
} HostStatement;

typedef struct {
    const LoadedFile *file;
    GArray *signals, *statements; // in source order
    const char *event;            // such as "posedge clk or negedge rst_n"; NULL without a clock
    const char *reset;            // its reset condition, or NULL
    uint32_t port_list_offset; // after the parenthesis; 0 if a new port would not be an output of
                               // the design
    bool has_ansi_ports;
} HostModule;

struct TrojanHost {
    GArray *modules; // of HostModule
    GStringChunk *strings;
};

typedef struct {
    const HostModule *module;
    uint32_t offset; // where `logic` goes; only signals declared before it are used
    Random *random;
    GString *logic;
    GString *modules; // appended to the file
    GString *port;    // a new output's name and range, or empty
    GStringChunk *strings;
    int name_count;
} Insertion;

// insertion.c. All returned strings live as long as `insertion`.
const char *insertion_format(Insertion *insertion, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *insertion_make_name(Insertion *insertion);
uint32_t insertion_draw(Insertion *insertion, uint32_t minimum, uint32_t maximum); // inclusive
// Returns a random signal of `min_width` bits or more, or NULL. NODE_UNKNOWN accepts any category.
const HostSignal *insertion_choose_signal(Insertion *insertion, uint32_t min_width,
                                          uint32_t max_width, NodeCategory category);
uint64_t insertion_draw_constant(Insertion *insertion, uint32_t width); // `width` is at most 64
const char *insertion_format_constant(Insertion *insertion, uint32_t width, uint64_t value);
// These declare a signal and return its name. In a register's `body`, `$` stands for that name.
const char *insertion_add_wire(Insertion *insertion, uint32_t width, const char *value);
const char *insertion_add_register(Insertion *insertion, uint32_t width, uint64_t initial_value,
                                   const char *body);

// triggers.c: returns a 1-bit signal, or NULL if the module does not suit the class.
const char *insertion_add_trigger(Insertion *insertion, TriggerClass trigger);
// attacks.c: returns the text that replaces `statement`, or NULL if the module does not suit the
// class.
const char *insertion_add_attack(Insertion *insertion, AttackClass attack, const char *trigger,
                                 const HostStatement *statement);
