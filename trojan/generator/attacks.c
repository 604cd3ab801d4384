// Writes each class of payload, in varied spellings.
#include "trojan/generator/insertion.h"

#include <string.h>

#define FORMAT(...) insertion_format(insertion, __VA_ARGS__)
#define DRAW(minimum, maximum) insertion_draw(insertion, minimum, maximum)

// The statement under attack.
typedef struct {
    const HostStatement *statement;
    const char *prefix; // the target and the assignment operator
    const char *value;  // in parentheses
    uint32_t width;
} Victim;

static const char *assign_value(Insertion *insertion, Victim victim, const char *value) {
    return FORMAT("%s %s;", victim.prefix, value);
}

// Assigns `value` in place of the victim's own while `trigger` holds.
static const char *override_value(Insertion *insertion, Victim victim, const char *trigger,
                                  const char *value) {
    const char *attack = assign_value(insertion, victim, value);
    const char *normal = assign_value(insertion, victim, victim.value);
    switch (DRAW(0, victim.statement->is_procedural ? 7 : 3)) {
    case 0:
        return assign_value(insertion, victim,
                            FORMAT("!%s ? %s : %s", trigger, victim.value, value));
    case 1:
        return assign_value(insertion, victim,
                            FORMAT("{%u{%s}} & (%s) | {%u{~%s}} & %s", victim.width, trigger, value,
                                   victim.width, trigger, victim.value));
    case 4:
    case 5:
        return FORMAT("begin %s if (%s) %s end", normal, trigger, attack);
    case 6:
    case 7:
        return FORMAT("begin if (%s) %s else %s end", trigger, attack, normal);
    default:
        return assign_value(insertion, victim,
                            FORMAT("%s ? %s : %s", trigger, value, victim.value));
    }
}

// Combines the victim's value with `operand` by the operator `symbol` while `trigger` holds.
static const char *alter_value(Insertion *insertion, Victim victim, const char *trigger,
                               const char *symbol, const char *operand) {
    switch (DRAW(0, 4)) {
    case 0:
        return assign_value(insertion, victim,
                            FORMAT("%s %s (%s ? %s : %u'h0)", victim.value, symbol, trigger,
                                   operand, victim.width));
    case 1:
        return assign_value(
            insertion, victim,
            FORMAT("%s %s ({%u{%s}} & %s)", victim.value, symbol, victim.width, trigger, operand));
    case 2:
        return assign_value(insertion, victim, FORMAT("%s %s %s", victim.value, symbol, trigger));
    default:
        return override_value(insertion, victim, trigger,
                              FORMAT("%s %s %s", victim.value, symbol, operand));
    }
}

static const char *block_victim(Insertion *insertion, Victim victim, const char *trigger) {
    if (victim.statement->is_nonblocking && DRAW(0, 1)) {
        return FORMAT("begin if (!%s) %s end", trigger,
                      assign_value(insertion, victim, victim.value));
    }
    return DRAW(0, 1) ? assign_value(insertion, victim,
                                     FORMAT("%s & ~{%u{%s}}", victim.value, victim.width, trigger))
                      : override_value(insertion, victim, trigger, FORMAT("%u'h0", victim.width));
}

// The widest of a few signals.
static const HostSignal *choose_secret(Insertion *insertion) {
    const HostSignal *secret = NULL;
    for (int i = 0; i < 3; i++) {
        const HostSignal *signal =
            insertion_choose_signal(insertion, 8, UINT32_MAX, i ? NODE_INPUT : NODE_VARIABLE);
        secret = signal && (!secret || signal->width > secret->width) ? signal : secret;
    }
    return secret;
}

static const char *add_noise(Insertion *insertion) {
    return insertion_add_register(insertion, 20, 0x9999,
                                  "$ <= {$[15] ^ $[11] ^ $[7] ^ $[0], $[19:1]};");
}

// Returns the secret, scrambled or one bit at a time.
static const char *add_encoder(Insertion *insertion, const HostSignal *secret,
                               const char *trigger) {
    switch (insertion->module->event ? DRAW(0, 3) : 0) {
    case 1:
        return FORMAT("(%s ^ %s)", secret->name, add_noise(insertion));
    case 2:
        return FORMAT(
            "%s[%s]", secret->name,
            insertion_add_register(insertion, 3, 0, FORMAT("if (%s) $ <= $ + 1;", trigger)));
    case 3:
        if (trigger[0] != '1') {
            return FORMAT("%s[0]",
                          insertion_add_register(
                              insertion, secret->width, 0,
                              FORMAT("if (%s) $ <= $ >> 1; else $ <= %s;", trigger, secret->name)));
        }
        [[fallthrough]];
    default:
        return secret->name;
    }
}

// These leave the victim as it is. Returns false if the module does not suit `attack`.
static bool add_covert_logic(Insertion *insertion, AttackClass attack, const char *trigger,
                             const HostSignal *secret) {
    const HostModule *module = insertion->module;
    if (attack == ATTACK_LEAK_PORT ? !module->port_list_offset : !module->event) {
        return false;
    }
    if (attack == ATTACK_LEAK_PORT) {
        const char *port = insertion_make_name(insertion);
        const char *value = add_encoder(insertion, secret, trigger);
        uint32_t width = strchr(value, '[') ? 1 : secret->width;
        if (module->event && DRAW(0, 1)) {
            value = insertion_add_register(insertion, width, 0,
                                           FORMAT("if (%s) $ <= %s;", trigger, value));
        } else if (trigger[0] != '1') {
            value = FORMAT("%s ? %s : 0", trigger, value);
        }
        g_string_printf(insertion->port, "[%u:0] %s", width - 1, port);
        g_string_append_printf(insertion->logic, "assign %s = %s;\n", port, value);
    } else if (attack == ATTACK_SIDE_CHANNEL) {
        insertion_add_register(insertion, 64, 0,
                               FORMAT("if (%s) $ <= {8{%s[7:0] ^ %s[7:0]}};", trigger, secret->name,
                                      add_noise(insertion)));
    } else {
        uint32_t width = 16U << DRAW(0, 3);
        insertion_add_register(
            insertion, width, 0xaaaa,
            FORMAT(DRAW(0, 1) ? "if (%s) $ <= {$[0], $[%u:1]};" : "if (%s) $ <= ~$[%u:0];", trigger,
                   width - 1));
    }
    return true;
}

const char *insertion_add_attack(Insertion *insertion, AttackClass attack, const char *trigger,
                                 const HostStatement *statement) {
    const char *text = insertion->module->file->lexed->text;
    Victim victim = {
        statement,
        FORMAT("%.*s", (int)(statement->value_start - statement->start), text + statement->start),
        FORMAT("(%.*s)", (int)(statement->end - statement->value_start),
               text + statement->value_start),
        statement->target.width};
    uint32_t width = MIN(victim.width, 64);
    const HostSignal *secret = choose_secret(insertion);
    if ((attack >= ATTACK_LEAK_OUTPUT || attack == ATTACK_REPLACE) &&
        (!secret || secret->name == statement->target.name)) {
        return NULL;
    }
    switch (attack) {
    case ATTACK_FLIP:
        return DRAW(0, 3)
                   ? alter_value(insertion, victim, trigger, "^",
                                 insertion_format_constant(
                                     insertion, width, insertion_draw_constant(insertion, width)))
                   : override_value(insertion, victim, trigger, FORMAT("~%s", victim.value));
    case ATTACK_FORCE:
        return override_value(
            insertion, victim, trigger,
            insertion_format_constant(insertion, width, insertion_draw_constant(insertion, width)));
    case ATTACK_REPLACE:
        return width > 1 ? override_value(insertion, victim, trigger, secret->name) : NULL;
    case ATTACK_OFFSET:
        return width > 2 ? alter_value(insertion, victim, trigger, DRAW(0, 1) ? "+" : "-",
                                       FORMAT("%u'd%u", width, DRAW(1, 7)))
                         : NULL;
    case ATTACK_BLOCK:
        return block_victim(insertion, victim, trigger);
    case ATTACK_STALL: {
        const char *divider = insertion->module->event
                                  ? insertion_add_register(insertion, DRAW(2, 4), 0,
                                                           FORMAT("if (%s) $ <= $ + 1;", trigger))
                                  : NULL;
        return divider ? block_victim(insertion, victim,
                                      insertion_add_wire(insertion, 1,
                                                         FORMAT("%s && %s != 0", trigger, divider)))
                       : NULL;
    }
    case ATTACK_LEAK_OUTPUT:
        return statement->target.category == NODE_OUTPUT
                   ? override_value(insertion, victim, trigger,
                                    add_encoder(insertion, secret, trigger))
                   : NULL;
    default:
        return add_covert_logic(insertion, attack, trigger, secret)
                   ? FORMAT("%.*s;", (int)(statement->end - statement->start),
                            text + statement->start)
                   : NULL;
    }
}
