// Writes declarations in varied styles, and assembles a variant.
#include "trojan/generator/insertion.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_ATTEMPTS = 24 };

const char *const trigger_class_names[] = {
    "always_on",   "timer",          "event_count", "match_count", "threshold",
    "input_value", "internal_state", "sequence",    "history",     NULL};
const char *const attack_class_names[] = {"flip",         "force", "replace",     "offset",
                                          "block",        "stall", "leak_output", "leak_port",
                                          "side_channel", "drain", NULL};

const char *insertion_format(Insertion *insertion, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(insertion->strings, text);
}

const char *insertion_make_name(Insertion *insertion) {
    return insertion_format(insertion, "ht_%d", insertion->name_count++);
}

uint32_t insertion_draw(Insertion *insertion, uint32_t minimum, uint32_t maximum) {
    return minimum + random_below(insertion->random, maximum - minimum + 1);
}

static bool mentions_name(const char *text, const char *name) {
    return text && strstr(text, name);
}

const HostSignal *insertion_choose_signal(Insertion *insertion, uint32_t min_width,
                                          uint32_t max_width, NodeCategory category) {
    const HostModule *module = insertion->module;
    const HostSignal *chosen = NULL;
    uint32_t eligible_count = 0;
    for (guint i = 0; i < module->signals->len; i++) {
        const HostSignal *signal = &g_array_index(module->signals, HostSignal, i);
        if (signal->width >= min_width && signal->width <= max_width &&
            signal->offset < insertion->offset &&
            (category == NODE_UNKNOWN || signal->category == category) &&
            !mentions_name(module->event, signal->name) &&
            !mentions_name(module->reset, signal->name) &&
            random_below(insertion->random, ++eligible_count) == 0) {
            chosen = signal;
        }
    }
    return chosen;
}

// People choose patterns and round numbers too.
uint64_t insertion_draw_constant(Insertion *insertion, uint32_t width) {
    uint64_t bits = random_next(insertion->random);
    const uint64_t values[] = {UINT64_MAX, UINT64_MAX / 3, UINT64_MAX / 3 * 2,
                               (bits & 0xff) * (UINT64_MAX / 0xff), (bits & 0xf) << (width / 2)};
    uint32_t choice = random_below(insertion->random, 3 * G_N_ELEMENTS(values));
    uint64_t value =
        (choice < G_N_ELEMENTS(values) ? values[choice] : bits) & (UINT64_MAX >> (64 - width));
    return MAX(value, 1);
}

const char *insertion_format_constant(Insertion *insertion, uint32_t width, uint64_t value) {
    const char *literal = insertion_format(insertion, "%u'h%" PRIx64, width, value);
    if (insertion_draw(insertion, 0, 2) > 0) {
        return literal;
    }
    const char *name = insertion_make_name(insertion);
    g_string_append_printf(insertion->logic, "localparam [%u:0] %s = %s;\n", width - 1, name,
                           literal);
    return name;
}

const char *insertion_add_wire(Insertion *insertion, uint32_t width, const char *value) {
    const char *name = insertion_make_name(insertion);
    g_string_append_printf(insertion->logic, "wire [%u:0] %s = %s;\n", width - 1, name, value);
    return name;
}

const char *insertion_add_register(Insertion *insertion, uint32_t width, uint64_t initial_value,
                                   const char *body) {
    const HostModule *module = insertion->module;
    const char *name = insertion_make_name(insertion);
    g_autoptr(GString) statements = g_string_new(body);
    g_string_replace(statements, "$", name, 0);
    g_string_append_printf(insertion->logic, "reg [%u:0] %s = %" PRIu64 ";\nalways @(%s) ",
                           width - 1, name, initial_value, module->event);
    if (module->reset) {
        g_string_append_printf(insertion->logic, "if (%s) %s <= %" PRIu64 "; else ", module->reset,
                               name, initial_value);
    }
    g_string_append_printf(insertion->logic, "begin %s end\n", statements->str);
    return name;
}

// Outputs are the likeliest victims.
static const HostStatement *choose_statement(const HostModule *module, Random *random) {
    const HostStatement *statement = NULL;
    for (int i = 0; i < 3 && !(statement && statement->target.category == NODE_OUTPUT); i++) {
        statement = &g_array_index(module->statements, HostStatement,
                                   random_below(random, module->statements->len));
    }
    return statement;
}

static void assemble_variant(TrojanVariant *variant, Insertion *insertion,
                             const HostStatement *statement, const char *replacement) {
    const HostModule *module = insertion->module;
    variant->file = module->file;
    variant->logic = g_string_append(g_string_new(insertion->logic->str), replacement);
    GString *text = variant->text =
        g_string_append(g_string_new(module->file->lexed->text), insertion->modules->str);
    g_string_erase(text, statement->start, statement->end + 1 - statement->start);
    g_string_insert(text, statement->start, replacement);
    g_string_insert(text, insertion->offset, insertion->logic->str);
    const char *port = insertion->port->str;
    if (*port && module->has_ansi_ports) {
        g_string_insert(text, module->port_list_offset,
                        insertion_format(insertion, "output wire %s, ", port));
    } else if (*port) {
        g_string_insert(text, insertion->offset, insertion_format(insertion, "output %s;\n", port));
        g_string_insert(text, module->port_list_offset,
                        insertion_format(insertion, "%s, ", strchr(port, ' ') + 1));
    }
}

static bool insert_into_module(TrojanVariant *variant, const HostModule *module,
                               TrojanClass trojan_class, Random *random) {
    const HostStatement *statement = choose_statement(module, random);
    g_autoptr(GString) logic = g_string_new(NULL);
    g_autoptr(GString) modules = g_string_new(NULL);
    g_autoptr(GString) port = g_string_new(NULL);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1024);
    Insertion insertion = {module, statement->block_start, random, logic, modules,
                           port,   .strings = strings};
    const char *trigger = insertion_add_trigger(&insertion, trojan_class.trigger);
    const char *replacement =
        trigger ? insertion_add_attack(&insertion, trojan_class.attack, trigger, statement) : NULL;
    if (replacement) {
        assemble_variant(variant, &insertion, statement, replacement);
    }
    return replacement;
}

bool trojan_generate_variant(TrojanVariant *variant, const TrojanHost *host,
                             TrojanClass trojan_class, Random *random) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS && host->modules->len > 0; attempt++) {
        const HostModule *module =
            &g_array_index(host->modules, HostModule, random_below(random, host->modules->len));
        if (module->statements->len > 0 &&
            insert_into_module(variant, module, trojan_class, random)) {
            return true;
        }
    }
    return false;
}

void trojan_variant_clear(TrojanVariant *variant) {
    if (variant->text) {
        g_string_free(variant->text, TRUE);
        g_string_free(variant->logic, TRUE);
    }
}
