// Writes each class of trigger, in varied spellings.
#include "trojan/generator/insertion.h"

#include <string.h>

enum { MIN_VALUE_BITS = 8 };

#define FORMAT(...) insertion_format(insertion, __VA_ARGS__)
#define DRAW(minimum, maximum) insertion_draw(insertion, minimum, maximum)

// The low `width` bits of a signal.
typedef struct {
    const char *name; // NULL if there is no suitable signal
    uint32_t width;
} Slice;

static Slice choose_slice(Insertion *insertion, uint32_t min_width, uint32_t max_width,
                          NodeCategory category) {
    const HostSignal *signal = insertion_choose_signal(insertion, min_width, UINT32_MAX, category);
    return signal ? (Slice){signal->name, MIN(signal->width, max_width)} : (Slice){0};
}

static const char *format_slice(Insertion *insertion, Slice slice) {
    return FORMAT("%s[%u:0]", slice.name, slice.width - 1);
}

static const char *add_bitwise_comparison(Insertion *insertion, Slice slice, uint64_t value) {
    g_autoptr(GString) terms = g_string_new(NULL);
    for (uint32_t i = 0; i < slice.width; i++) {
        g_string_append_printf(terms, "%s%s%s[%u]", i ? " & " : "", value >> i & 1 ? "" : "~",
                               slice.name, i);
    }
    return insertion_add_wire(insertion, 1, terms->str);
}

// Each half has an instance of one module.
static const char *add_submodule_comparison(Insertion *insertion, Slice slice, uint64_t value) {
    const char *module = insertion_make_name(insertion);
    const char *matches = insertion_make_name(insertion);
    uint32_t half = slice.width / 2;
    g_string_append_printf(
        insertion->modules,
        "\nmodule %s #(parameter K = 0) (input [%u:0] a, output y); assign y = a == K; endmodule\n",
        module, half - 1);
    g_string_append_printf(insertion->logic, "wire [1:0] %s;\n", matches);
    for (uint32_t i = 0; i < 2; i++) {
        g_string_append_printf(
            insertion->logic, "%s #(%u'h%x) %s (%s[%u +: %u], %s[%u]);\n", module, half,
            (unsigned)(value >> i * half & (UINT64_MAX >> (64 - half))),
            insertion_make_name(insertion), slice.name, i * half, half, matches, i);
    }
    return FORMAT("(&%s)", matches);
}

static const char *add_comparison(Insertion *insertion, Slice slice) {
    uint64_t value = insertion_draw_constant(insertion, slice.width);
    uint32_t style = DRAW(0, 11);
    uint32_t half = slice.width / 2;
    if (style == 0 && slice.width <= 16) {
        return add_bitwise_comparison(insertion, slice, value);
    }
    if (style == 1 && half > 1) {
        return add_submodule_comparison(insertion, slice, value);
    }
    if (style == 2 && half > 1) {
        const char *low =
            insertion_format_constant(insertion, half, value & (UINT64_MAX >> (64 - half)));
        const char *high = insertion_format_constant(insertion, slice.width - half, value >> half);
        const char *low_match =
            insertion_add_wire(insertion, 1, FORMAT("%s[%u:0] == %s", slice.name, half - 1, low));
        return FORMAT("(%s && %s[%u:%u] == %s)", low_match, slice.name, slice.width - 1, half,
                      high);
    }
    const char *constant = insertion_format_constant(insertion, slice.width, value);
    if (style == 3) {
        const char *function = insertion_make_name(insertion);
        g_string_append_printf(insertion->logic,
                               "function %s(input [%u:0] a); %s = a == %s; endfunction\n", function,
                               slice.width - 1, function, constant);
        return FORMAT("%s(%s)", function, format_slice(insertion, slice));
    }
    return FORMAT(style == 4 ? "(~|(%s ^ %s))" : "(%s == %s)", format_slice(insertion, slice),
                  constant);
}

// Returns `condition`, half the time under a 1-bit signal of the host.
static const char *add_enable(Insertion *insertion, const char *condition) {
    const HostSignal *enable =
        DRAW(0, 1) ? insertion_choose_signal(insertion, 1, 1, NODE_UNKNOWN) : NULL;
    return enable ? FORMAT("(%s && %s)", enable->name, condition) : condition;
}

static const char *add_values(Insertion *insertion, uint32_t min_count, uint32_t min_width,
                              NodeCategory category) {
    const char *condition = NULL;
    uint32_t bit_count = 0;
    for (uint32_t count = 0; count < min_count || bit_count < MIN_VALUE_BITS; count++) {
        Slice slice = choose_slice(insertion, min_width, 8U << DRAW(min_count == 1, 3), category);
        if (!slice.name ||
            (condition && strstr(insertion->logic->str, FORMAT("%s[", slice.name))) ||
            (condition && strstr(condition, FORMAT("%s[", slice.name)))) {
            return NULL; // two values of one signal would contradict each other
        }
        const char *comparison = add_comparison(insertion, slice);
        condition = condition ? FORMAT("%s && %s", condition, comparison) : comparison;
        bit_count += slice.width;
    }
    return add_enable(insertion, FORMAT("(%s)", condition));
}

// Returns a condition that holds after about 2^width occurrences of `event`.
static const char *add_counter(Insertion *insertion, const char *event, uint32_t width) {
    uint64_t value = UINT64_C(1) << (width - 1) | insertion_draw_constant(insertion, width);
    const char *limit = insertion_format_constant(insertion, width, value);
    const char *const bodies[] = {
        FORMAT("if (%s) $ <= $ + 1'b1;", event), FORMAT("$ <= $ + (%s);", event),
        FORMAT("if (%s && $ < %s) $ <= $ + 1;", event, limit),
        FORMAT("if ($ == %s) $ <= 0; else if (%s) $ <= $ + 1;", limit, event),
        FORMAT("if (%s) $ <= $ + 1; else $ <= 0;", event)};
    uint32_t style = DRAW(0, G_N_ELEMENTS(bodies) - 1);
    uint32_t extra_bits = DRAW(0, 1) * DRAW(0, 8);
    const char *counter = insertion_add_register(insertion, width + extra_bits, 0, bodies[style]);
    const char *const tests[] = {FORMAT("(%s == %s)", counter, limit),
                                 FORMAT("(%s >= %s)", counter, limit),
                                 FORMAT("%s[%u]", counter, width - 1)};
    return tests[DRAW(0, 1 + (style < 2))];
}

static const char *add_sequence(Insertion *insertion, Slice slice) {
    uint32_t length = DRAW(slice.width < 8 ? 3 : 2, 4);
    bool restarts = DRAW(0, 1);
    if (DRAW(0, 3) == 0) { // one flag per value
        const char *previous = "1'b1";
        for (uint32_t i = 0; i < length; i++) {
            previous = insertion_add_register(
                insertion, 1, 0,
                FORMAT("if (%s && %s) $ <= 1;", previous, add_comparison(insertion, slice)));
        }
        return previous;
    }
    g_autoptr(GString) body = g_string_new(NULL);
    g_string_printf(body, "if (%s) case ($)", add_enable(insertion, "1'b1"));
    for (uint32_t i = 0; i < length; i++) {
        g_string_append_printf(body, " %u: if (%s) $ <= %u;%s", i, add_comparison(insertion, slice),
                               i + 1, restarts ? " else $ <= 0;" : "");
    }
    g_string_append(body, DRAW(0, 1) ? " default: $ <= 0; endcase" : " endcase");
    return FORMAT("(%s == %u)", insertion_add_register(insertion, 3, 0, body->str), length);
}

static const char *add_history(Insertion *insertion, Slice slice) {
    const char *enable = add_enable(insertion, "1'b1");
    if (DRAW(0, 1)) {
        Slice previous = {insertion_add_register(
                              insertion, slice.width, 0,
                              FORMAT("if (%s) $ <= %s;", enable, format_slice(insertion, slice))),
                          slice.width};
        const char *earlier_match = add_comparison(insertion, previous);
        return FORMAT("(%s && %s)", earlier_match, add_comparison(insertion, slice));
    }
    uint32_t width = slice.width * DRAW(2, 4);
    const char *history =
        insertion_add_register(insertion, width, 0,
                               FORMAT("if (%s) $ <= {$[%u:0], %s};", enable,
                                      width - slice.width - 1, format_slice(insertion, slice)));
    return add_comparison(insertion, (Slice){history, width});
}

static const char *add_threshold(Insertion *insertion, Slice slice) {
    uint32_t free_bits = DRAW(0, slice.width - 6);
    uint64_t value = (UINT64_MAX >> (64 - slice.width)) - (UINT64_C(1) << free_bits);
    const char *above = FORMAT("(%s > %s)", format_slice(insertion, slice),
                               insertion_format_constant(insertion, slice.width, value));
    return slice.width - free_bits < 12 ? add_counter(insertion, above, DRAW(3, 10)) : above;
}

// An attacker needs to reach the count, so small ones are likelier.
static uint32_t draw_counter_width(Insertion *insertion, uint32_t minimum, uint32_t maximum) {
    return DRAW(minimum, DRAW(0, 1) ? maximum : minimum + 6);
}

static const char *add_condition(Insertion *insertion, TriggerClass trigger) {
    Slice data = choose_slice(insertion, trigger == TRIGGER_THRESHOLD ? 8 : 4,
                              trigger == TRIGGER_HISTORY ? 8 : 8U << DRAW(0, 2),
                              DRAW(0, 2) ? NODE_INPUT : NODE_UNKNOWN);
    const HostSignal *event = insertion_choose_signal(insertion, 1, 1, NODE_UNKNOWN);
    switch (trigger) {
    case TRIGGER_TIMER:
        return add_counter(insertion, "1'b1", draw_counter_width(insertion, 6, 32));
    case TRIGGER_EVENT_COUNT:
        return event ? add_counter(insertion, add_enable(insertion, event->name),
                                   draw_counter_width(insertion, 3, 20))
                     : NULL;
    case TRIGGER_MATCH_COUNT:
        return data.name
                   ? add_counter(insertion, add_enable(insertion, add_comparison(insertion, data)),
                                 2 + data.width % 7 + 2 * (data.width < 8))
                   : NULL;
    case TRIGGER_THRESHOLD:
        return data.name ? add_threshold(insertion, data) : NULL;
    case TRIGGER_INPUT_VALUE:
        return add_values(insertion, 1, 4, NODE_INPUT);
    case TRIGGER_INTERNAL_STATE:
        return add_values(insertion, DRAW(2, 3), 2, NODE_UNKNOWN);
    case TRIGGER_SEQUENCE:
        return data.name ? add_sequence(insertion, data) : NULL;
    default:
        return data.name ? add_history(insertion, data) : NULL;
    }
}

// Delays the condition, or holds it: until a reset, until an event, or for some cycles.
static const char *add_persistence(Insertion *insertion, const char *condition) {
    const HostSignal *event = insertion_choose_signal(insertion, 1, 1, NODE_UNKNOWN);
    switch (insertion->module->event ? DRAW(0, 10) : 0) {
    case 0:
    case 1:
    case 2:
        return condition;
    case 3:
    case 4:
        return insertion_add_register(
            insertion, 1, 0,
            FORMAT(DRAW(0, 1) ? "$ <= %s;" : "if (%s) $ <= 1; else $ <= 0;", condition));
    case 5:
        return insertion_add_register(
            insertion, 1, 0,
            FORMAT("if (%s) $ <= 1; else if (%s) $ <= 0;", condition, event ? event->name : "$"));
    case 6:
        return FORMAT("(%s != 0)",
                      insertion_add_register(
                          insertion, 8, 0,
                          FORMAT("if (%s) $ <= 200; else if ($ != 0) $ <= $ - 1;", condition)));
    case 7: {
        const char *timer = insertion_add_register(
            insertion, 12, 0, FORMAT("if (%s) $ <= 0; else $ <= $ + 1;", condition));
        return insertion_add_register(
            insertion, 1, 0,
            FORMAT("if (%s) $ <= 1; else if (%s == 1000) $ <= 0;", condition, timer));
    }
    default:
        return insertion_add_register(
            insertion, 1, 0, FORMAT(DRAW(0, 3) ? "if (%s) $ <= 1;" : "$ <= $ | %s;", condition));
    }
}

const char *insertion_add_trigger(Insertion *insertion, TriggerClass trigger) {
    if (trigger == TRIGGER_ALWAYS_ON) {
        return "1'b1";
    }
    bool needs_clock = trigger != TRIGGER_INPUT_VALUE && trigger != TRIGGER_INTERNAL_STATE;
    const char *condition =
        needs_clock && !insertion->module->event ? NULL : add_condition(insertion, trigger);
    return condition ? insertion_add_wire(insertion, 1, add_persistence(insertion, condition))
                     : NULL;
}
