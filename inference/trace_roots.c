#include "inference/trace_roots.h"

#include "inference/request.h"
#include "rtl/graph/index_mapping.h"

#include <string.h>

enum { MAX_ROOT_COUNT = 16, MAX_LISTED_CHOICES = 8, MAX_NAME_LENGTH = 4096 };

// An identifier, or a select if `name` is 0.
typedef struct {
    NameHash name;
    SelectStep select;
    bool is_range;
} NamePart;

typedef struct {
    const TraceContext *context;
    const NamePart *end;
    GArray *results;   // of SignalRef; the net is NO_INDEX for a module or an instance
    bool lacks_member; // a signal was found, but its type has no such member
} NameResolver;

static Status parse_name(GArray *parts, const TraceContext *context, const char *name) {
    g_autoptr(GRegex) pattern = g_regex_new("\\G(?:(?:^|\\.|::)(?:([A-Za-z_][\\w$]*)|\\\\(\\S+) "
                                            "?)|\\[ *(-?\\d{1,9}) *(?:: *(-?\\d{1,9}) *)?\\])",
                                            G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    for (g_regex_match(pattern, name, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, NULL, &end);
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        guint group_count = g_strv_length(groups);
        const char *last = groups[group_count - 1];
        NamePart part = {.is_range = group_count == 5};
        if (group_count <= 3) {
            part.name = name_compute_hash(last, strlen(last));
            linked_design_add_name(context->design, g_intern_string(last));
        } else {
            int32_t left = (int32_t)g_ascii_strtoll(groups[3], NULL, 10);
            int32_t right = (int32_t)g_ascii_strtoll(last, NULL, 10);
            part.select = (SelectStep){MIN(left, right), MAX(left, right)};
        }
        array_push(parts, &part);
    }
    if (name[end] || parts->len == 0 || !g_array_index(parts, NamePart, 0).name || *name == '.' ||
        *name == ':') {
        return error_input(
            "'%s' is not a name such as count_q, uart_rx.count_q, reg2hw.ctrl.q, data[7:0] or "
            "pkg::Width, nor FILE:LINE",
            name);
    }
    return STATUS_OK;
}

static void add_signal(NameResolver *resolver, const HierarchyNode *node, uint32_t net,
                       const NamePart *part) {
    FoldContext *fold_context = &resolver->context->design->fold_context;
    SignalRef signal = {node, {.net = net}};
    for (; part < resolver->end && !signal.path.is_truncated; part++) {
        if (part->name &&
            fold_lacks_field(fold_context, index_mapping_get_type(fold_context, &signal.path),
                             part->name)) {
            resolver->lacks_member = true;
            return;
        }
        select_path_add_step(&signal.path,
                             part->name ? (SelectStep){(int32_t)part->name, (int32_t)part->name}
                                        : part->select,
                             part->name != 0);
        signal.path.is_slice = part->is_range && !signal.path.is_truncated;
        signal.path.is_truncated |= part->is_range;
    }
    array_push(resolver->results, &signal);
}

// Whether `scope` is `outer` or lies in it, outside any function.
static bool is_visible_scope(const SymbolTable *table, uint32_t scope, uint32_t outer) {
    while (scope != outer && symbols_get_scope(table, scope)->kind == SCOPE_NESTED) {
        const Scope *inner = symbols_get_scope(table, scope);
        uint32_t function = symbols_find_member(table, inner->parent, inner->name);
        if (function != NO_INDEX && symbols_get_symbol(table, function)->kind == SYMBOL_FUNCTION) {
            return false;
        }
        scope = inner->parent;
    }
    return scope == outer;
}

static void resolve_in_scope(NameResolver *resolver, const HierarchyNode *node, uint32_t scope,
                             const NamePart *part);

// Continues with the parts from `rest` on, after the name of the design-wide `symbol` in `node`.
static void resolve_symbol(NameResolver *resolver, const HierarchyNode *node, uint32_t symbol,
                           const NamePart *rest) {
    const TraceContext *context = resolver->context;
    const Symbol *declared = linker_get_symbol(&context->design->linker, symbol);
    if (declared->kind != SYMBOL_SCOPE && declared->kind != SYMBOL_INSTANCE) {
        if (declared->kind != SYMBOL_FUNCTION && !declared->is_loop_variable) {
            add_signal(resolver, node, symbol, rest);
        }
        return;
    }
    while (rest < resolver->end && !rest->name) { // all iterations and array elements are one node
        rest++;
    }
    if (declared->kind == SYMBOL_INSTANCE) {
        const HierarchyNode *child = hierarchy_find_child(context->hierarchy, node, symbol);
        if (child && hierarchy_is_active(context->hierarchy, node, child->instance->block)) {
            resolve_in_scope(resolver, child, child->module.scope, rest);
        }
        return;
    }
    for (uint32_t scope = declared->inner_scope; rest < resolver->end && scope != NO_INDEX;
         scope = symbols_get_scope(scope_ref_get_table(node->module), scope)->next_namesake) {
        resolve_in_scope(resolver, node, scope, rest);
    }
}

// The labels of generate blocks may be left out of a name.
static void resolve_in_scope(NameResolver *resolver, const HierarchyNode *node, uint32_t scope,
                             const NamePart *part) {
    const Linker *linker = &resolver->context->design->linker;
    const LinkedUnit *unit = node->module.unit;
    const SymbolTable *table = &unit->unit->symbols;
    if (part == resolver->end) {
        array_push(resolver->results, &(SignalRef){node, {.net = NO_INDEX}});
        return;
    }
    for (uint32_t i = 0; i < table->symbols->len && resolver->results->len <= MAX_NAME_LENGTH;
         i++) {
        const Symbol *symbol = symbols_get_symbol(table, i);
        if (symbol->name == part->name && is_visible_scope(table, symbol->scope, scope)) {
            uint32_t resolved = linker_resolve_symbol(linker, unit, i);
            resolve_symbol(
                resolver,
                resolved == unit->first_symbol + i
                    ? node
                    : hierarchy_get_node(resolver->context->hierarchy,
                                         scope_ref_get_owner(linker_get_scope(linker, resolved))),
                resolved, part + 1);
        }
    }
}

static void resolve_from_modules(NameResolver *resolver, const NamePart *part) {
    const Linker *linker = &resolver->context->design->linker;
    for (const LinkedUnit *unit = linker->units; unit < linker->units + linker->unit_count;
         unit++) {
        for (uint32_t i = 0; i < unit->unit->symbols.scopes->len; i++) {
            const Scope *scope = symbols_get_scope(&unit->unit->symbols, i);
            if (scope->name == part->name && scope->kind != SCOPE_NESTED) {
                resolve_in_scope(
                    resolver, hierarchy_get_node(resolver->context->hierarchy, (ScopeRef){unit, i}),
                    i, part + 1);
            }
        }
    }
}

// An undeclared name is an implicit net, or belongs to a package outside the design.
static void resolve_from_symbols(NameResolver *resolver, const NamePart *part, bool is_undeclared) {
    const Linker *linker = &resolver->context->design->linker;
    for (uint32_t i = 0; i < linker->symbol_count; i++) {
        const Symbol *symbol = linker_get_symbol(linker, i);
        if (symbol->name != part->name || (symbol->kind == SYMBOL_UNDECLARED) != is_undeclared) {
            continue;
        }
        ScopeRef owner = scope_ref_get_owner(linker_get_scope(linker, i));
        if (is_visible_scope(scope_ref_get_table(owner), symbol->scope, owner.scope)) {
            resolve_symbol(resolver, hierarchy_get_node(resolver->context->hierarchy, owner), i,
                           part + 1);
        }
    }
}

static void remove_other_kind(GArray *results, bool keeps_modules) {
    guint count = 0;
    for (guint i = 0; i < results->len; i++) {
        SignalRef result = g_array_index(results, SignalRef, i);
        if ((result.path.net == NO_INDEX) == keeps_modules) {
            g_array_index(results, SignalRef, count++) = result;
        }
    }
    g_array_set_size(results, count);
}

static Status report_ambiguity(const TraceContext *context, const GArray *results,
                               const char *name) {
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; i < MIN(results->len, MAX_LISTED_CHOICES); i++) {
        const HierarchyNode *node = g_array_index(results, SignalRef, i).node;
        g_autofree char *path = hierarchy_format_path(context->hierarchy, node);
        g_string_append_printf(choices, "%s%s (%s)", i ? ", " : "", path, node->module.unit->path);
    }
    return error_input("'%s' has %u matches, %s %s; qualify it with a module or an instance path, "
                       "or pass fewer files",
                       name, results->len,
                       results->len > MAX_LISTED_CHOICES ? "among them in" : "in", choices->str);
}

static Status resolve_name(GArray *results, const TraceContext *context, const char *name,
                           bool is_module) {
    g_autoptr(GArray) parts = ARRAY_NEW(NamePart);
    if (strlen(name) > MAX_NAME_LENGTH) {
        return error_input("the name is longer than the limit of %d bytes", MAX_NAME_LENGTH);
    }
    TRY(parse_name(parts, context, name));
    const NamePart *first = &g_array_index(parts, NamePart, 0);
    NameResolver resolver = {context, first + parts->len, .results = results};
    bool has_other_kind = false;
    for (int pass = 0; pass < 3 && results->len == 0 && !resolver.lacks_member; pass++) {
        if (pass == 0) {
            resolve_from_modules(&resolver, first);
        } else {
            resolve_from_symbols(&resolver, first, pass == 2);
        }
        has_other_kind |= results->len > 0;
        remove_other_kind(results, is_module);
    }
    if (results->len > 0) {
        return results->len > (is_module ? 1 : MAX_ROOT_COUNT)
                   ? report_ambiguity(context, results, name)
                   : STATUS_OK;
    }
    if (is_module) {
        return error_input("no module or instance is named '%s' in the %u design files", name,
                           context->design->linker.unit_count);
    }
    if (resolver.lacks_member) {
        return error_input("'%s' names a member that its struct does not have", name);
    }
    return has_other_kind
               ? error_input(
                     "'%s' is a module or an instance; name one of its signals, as in %s.NAME",
                     name, name)
               : error_input("no signal or parameter is named '%s' in the %u design files", name,
                             context->design->linker.unit_count);
}

// Of the design's files, only those that match `citation` best count, and they must be one.
static Status find_cited_path(const char **path, const LinkedDesign *design,
                              const Citation *citation) {
    g_autofree char *absolute_path =
        g_canonicalize_filename(citation->path, design->tree->base_directory);
    const char *other = NULL;
    int best_count = 1;
    *path = NULL;
    for (guint i = 0; i < design->files->len; i++) {
        const char *candidate = ((const LoadedFile *)design->files->pdata[i])->source.path;
        int count = citation_match_path(citation, candidate);
        g_autofree char *absolute_candidate =
            count ? g_canonicalize_filename(candidate, design->tree->base_directory) : NULL;
        count = count && g_str_equal(absolute_candidate, absolute_path) ? INT_MAX : count;
        if (count >= best_count) {
            other = count == best_count ? *path : NULL;
            *path = candidate;
            best_count = count;
        }
    }
    if (other) {
        return error_input("'%s' matches both %s and %s; give more of its path", citation->path,
                           other, *path);
    }
    return *path ? STATUS_OK : error_input("'%s' is not among the design's files", citation->path);
}

Status trace_find_signals(GArray *signals, const TraceContext *context, const char *name) {
    g_autoptr(GRegex) pattern =
        g_regex_new("^(.*?[^:]):(\\d{1,9})(?::\\d+)?:?$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, name, 0, &match)) {
        return resolve_name(signals, context, name, false);
    }
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    const char *path = NULL;
    TRY(find_cited_path(&path, context->design, &(Citation){.path = groups[1]}));
    uint32_t line = g_ascii_strtoull(groups[2], NULL, 10);
    TRY(trace_find_line_signals(signals, context, path, line));
    return signals->len ? STATUS_OK
                        : error_input("%s:%u: the line has no signal or parameter", path, line);
}

Status trace_find_module(const HierarchyNode **node, const TraceContext *context,
                         const char *name) {
    g_autoptr(GArray) results = ARRAY_NEW(SignalRef);
    TRY(resolve_name(results, context, name, true));
    *node = g_array_index(results, SignalRef, 0).node;
    return STATUS_OK;
}
