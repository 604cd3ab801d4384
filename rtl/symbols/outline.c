// Recursion depth equals the nesting depth of generate blocks, which the parser limits.
#include "rtl/symbols/outline.h"

#include "rtl/symbols/declare.h"

typedef struct {
    GArray *block_variants;
    Unit *unit;
    const ParsedConfig *config;
    const char *module;
    GenerateContext generate;
    uint32_t guard;
} OutlineContext;

// Returns the BlockKind of `node`, or -1 if it is not a block.
static int get_block_kind(const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_ContinuousAssign:
        return BLOCK_ASSIGN;
    case SYNTAX_AlwaysBlock:
        return BLOCK_ALWAYS;
    case SYNTAX_AlwaysFFBlock:
        return BLOCK_ALWAYS_FF;
    case SYNTAX_AlwaysCombBlock:
        return BLOCK_ALWAYS_COMB;
    case SYNTAX_AlwaysLatchBlock:
        return BLOCK_ALWAYS_LATCH;
    case SYNTAX_NetDeclaration:
        SYNTAX_FOR_EACH_CHILD(child, node) {
            if (syntax_find_child(child, SYNTAX_EqualsValueClause)) {
                return BLOCK_NET_ASSIGN;
            }
        }
        return -1;
    case SYNTAX_NetAlias:
        return BLOCK_NET_ASSIGN;
    case SYNTAX_DefParam: // equivalent to an override in the instantiation
    case SYNTAX_HierarchyInstantiation:
    case SYNTAX_PrimitiveInstantiation:
        return BLOCK_INSTANCE;
    case SYNTAX_FunctionDeclaration:
    case SYNTAX_TaskDeclaration:
        return BLOCK_FUNCTION;
    case SYNTAX_ParameterDeclarationStatement:
    case SYNTAX_ParameterDeclaration:
    case SYNTAX_TypeParameterDeclaration:
        return BLOCK_PARAMETER;
    case SYNTAX_TypedefDeclaration:
        return BLOCK_TYPEDEF;
    default:
        return -1;
    }
}

static void enter_definition(OutlineContext *context, const Syntax *node, ScopeKind kind) {
    const Syntax *name = syntax_find_child(syntax_get_child(node, 0), TOKEN_Identifier);
    context->module =
        name ? g_string_chunk_insert_len(context->unit->strings, name->text, name->length) : "";
    context->generate.scope = symbols_open_scope(&context->unit->symbols, context->generate.scope,
                                                 kind, name ? name->value : 0);
    symbols_get_scope(&context->unit->symbols, context->generate.scope)->position =
        symbols_get_position(&context->unit->symbols, name ? name : node);
}

// A scope is keyed by its end offset, because `ifdef branches may give it several start offsets.
static void enter_generate(OutlineContext *context, const Syntax *node) {
    SymbolTable *table = &context->unit->symbols;
    SourceRange range = parsed_config_get_range(context->config, node);
    uint32_t scope = symbols_open_scope(table, context->generate.scope, SCOPE_NESTED,
                                        name_combine_hashes(range.input, range.end));
    context->generate.scope = scope;

    bool is_loop = node->kind == SYNTAX_LoopGenerate;
    const Syntax *block = is_loop ? syntax_get_last_child(node) : node;
    NameHash label = syntax_get_name(syntax_find_child(block, SYNTAX_NamedBlockClause));
    if (label) {
        symbols_name_scope(table, scope, label);
    }
    if (is_loop) {
        context->generate.loop_scope = MIN(context->generate.loop_scope, scope);
        symbols_add_symbol(table, &(Symbol){syntax_get_name(node), .scope = scope,
                                            .category = NODE_PARAMETER, .is_loop_variable = true});
    }
}

// Returns whether `node` can contain blocks, and enters its scope if it has one.
static bool enter_container(OutlineContext *context, const Syntax *node, const Syntax *parent) {
    switch (node->kind) {
    case SYNTAX_ModuleDeclaration:
    case SYNTAX_ProgramDeclaration:
        enter_definition(context, node, SCOPE_MODULE);
        return true;
    case SYNTAX_InterfaceDeclaration:
        enter_definition(context, node, SCOPE_INTERFACE);
        return true;
    case SYNTAX_PackageDeclaration:
        enter_definition(context, node, SCOPE_PACKAGE);
        return true;
    case SYNTAX_GenerateBlock:
    case SYNTAX_LoopGenerate:
        if (parent->kind != SYNTAX_LoopGenerate || node->kind == SYNTAX_LoopGenerate) {
            enter_generate(context, node);
        }
        return true;
    case SYNTAX_ModuleHeader:
    case SYNTAX_InterfaceHeader:
    case SYNTAX_ProgramHeader:
    case SYNTAX_ParameterPortList:
    case SYNTAX_GenerateRegion:
    case SYNTAX_IfGenerate:
    case SYNTAX_ElseClause:
    case SYNTAX_CaseGenerate:
    case SYNTAX_StandardCaseItem:
    case SYNTAX_DefaultCaseItem:
        return true;
    default:
        return false;
    }
}

static void add_block_variant(const OutlineContext *context, const Syntax *node, BlockKind kind) {
    SymbolTable *table = &context->unit->symbols;
    uint32_t scope = context->generate.scope;
    array_push(context->block_variants,
               &(BlockVariant){node, parsed_config_get_range(context->config, node), kind,
                               context->module, scope, NO_INDEX, context->generate.branch,
                               context->config, context->guard});
    symbols_get_scope(table, symbols_get_scope(table, scope)->owner)->has_logic |=
        kind <= BLOCK_INSTANCE;
}

// Returns the guard under which the generate case `node` selects none of its labeled items.
static uint32_t add_default_guard(const OutlineContext *context, const Syntax *node) {
    GenerateGuard guard = {context->guard, .scope = context->generate.scope};
    SYNTAX_FOR_EACH_CHILD(item, node) {
        if (item->kind == SYNTAX_StandardCaseItem) {
            guard.parent =
                symbols_add_guard(&context->unit->symbols, guard, syntax_get_child(node, 0), item);
        }
    }
    return guard.parent;
}

// Returns the guard of `node`, a child of `parent`.
static uint32_t add_guard(const OutlineContext *context, const Syntax *parent, const Syntax *node) {
    bool is_case = parent->kind == SYNTAX_CaseGenerate;
    if (is_case && node->kind == SYNTAX_DefaultCaseItem) {
        return add_default_guard(context, parent);
    }
    const Syntax *value =
        is_case || parent->kind == SYNTAX_IfGenerate ? syntax_get_child(parent, 0) : NULL;
    if (!value || node <= value || syntax_is_token(node)) {
        return context->guard;
    }
    GenerateGuard guard = {context->guard, context->generate.scope,
                           .is_true = node->kind != SYNTAX_ElseClause};
    return symbols_add_guard(&context->unit->symbols, guard, value, is_case ? node : NULL);
}

static void visit_members(const OutlineContext *context, const Syntax *parent) {
    SymbolTable *table = &context->unit->symbols;
    const Syntax *condition =
        parent->kind == SYNTAX_IfGenerate ? syntax_get_child(parent, 0) : NULL;
    uint64_t case_selector = parent->kind == SYNTAX_CaseGenerate
                                 ? branches_hash_case(table, context->generate, parent)
                                 : 0;
    uint32_t case_item_count = 0;
    SYNTAX_FOR_EACH_CHILD(node, parent) {
        declare_symbols(table, context->generate.scope, node);
        int kind = get_block_kind(node);
        OutlineContext inner = *context;
        inner.guard = add_guard(context, parent, node);
        if (condition && node > condition) {
            inner.generate.branch = branches_enter_if(table, context->generate, condition,
                                                      node->kind != SYNTAX_ElseClause);
        } else if (case_selector && (node->kind == SYNTAX_StandardCaseItem ||
                                     node->kind == SYNTAX_DefaultCaseItem)) {
            inner.generate.branch = symbols_add_branch(table, context->generate.branch,
                                                       case_selector, case_item_count++);
        }
        if (kind >= 0) {
            add_block_variant(&inner, node, kind);
        } else if (enter_container(&inner, node, parent)) {
            visit_members(&inner, node);
        }
    }
}

void outline_collect_blocks(GArray *block_variants, Unit *unit, const ParsedConfig *config) {
    GenerateContext generate = {FILE_SCOPE, NO_INDEX, UNCONDITIONAL};
    unit->symbols.config = config;
    visit_members(&(OutlineContext){block_variants, unit, config, "", generate, UNCONDITIONAL},
                  config->tree->root);
}
