// One function for each form of declaration.
#include "rtl/symbols/declare.h"

// Returns the direction keyword among the direct children of `node`, or `default_direction`.
static NodeCategory get_direction(const Syntax *node, NodeCategory default_direction) {
    if (syntax_find_child(node, TOKEN_InputKeyword)) {
        return NODE_INPUT;
    }
    if (syntax_find_child(node, TOKEN_OutputKeyword)) {
        return NODE_OUTPUT;
    }
    bool is_bidirectional =
        syntax_find_child(node, TOKEN_InOutKeyword) || syntax_find_child(node, TOKEN_RefKeyword);
    return is_bidirectional ? NODE_INOUT : default_direction;
}

static const Syntax *get_declared_type(const Syntax *node) {
    const Syntax *type = syntax_get_child(node, 0);
    if (type && (type->kind == SYNTAX_DriveStrength || type->kind == SYNTAX_ChargeStrength)) {
        type = syntax_get_child(node, 1);
    }
    return type && type->kind != SYNTAX_Declarator ? type : NULL;
}

static bool is_omitted_type(const Syntax *type) {
    return !type || (type->kind == SYNTAX_ImplicitType && type->size == 1);
}

// Adds `symbol`, and records whether an earlier declaration has a different value.
static uint32_t add_constant(SymbolTable *table, const Symbol *symbol) {
    uint32_t index = symbols_add_symbol(table, symbol);
    Symbol *declared = symbols_get_symbol(table, index);
    declared->has_other_value |=
        declared->offset != symbol->offset || declared->value != symbol->value;
    return index;
}

static void declare_enum(SymbolTable *table, uint32_t scope, const Syntax *node) {
    Symbol member = {.scope = scope, .category = NODE_ENUM_VALUE};
    member.type = get_declared_type(node) ? symbols_store_term(table, get_declared_type(node)) : 0;
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind != SYNTAX_Declarator) {
            continue;
        }
        const Syntax *initializer = syntax_find_child(child, SYNTAX_EqualsValueClause);
        if (initializer) {
            member.value = symbols_store_term(table, initializer);
            member.offset = 0;
        }
        member.name = syntax_get_name(child);
        member.position = symbols_get_position(table, child);
        add_constant(table, &member);
        member.offset++;
    }
}

static void declare_union(SymbolTable *table, const Syntax *node) {
    SYNTAX_FOR_EACH_CHILD(member, node) {
        SYNTAX_FOR_EACH_CHILD(declarator, member) {
            if (declarator->kind == SYNTAX_Declarator) {
                array_push(table->union_members, &(NameHash){syntax_get_name(declarator)});
            }
        }
    }
}

// Stores `type` as a term, and declares the values of the enums it contains.
static TermId declare_type(SymbolTable *table, uint32_t scope, const Syntax *type) {
    if (is_omitted_type(type)) {
        return 0;
    }
    for (const Syntax *node = type; node < type + type->size; node++) {
        if (node->kind == SYNTAX_EnumType) {
            declare_enum(table, scope, node);
        } else if (node->kind == SYNTAX_UnionType) {
            declare_union(table, node);
        }
    }
    return symbols_store_term(table, type);
}

static bool is_direction(NodeCategory category) {
    return category >= NODE_INPUT && category <= NODE_INOUT;
}

// `symbol` holds the fields common to all declarators of the declaration.
static uint32_t add_declarator(SymbolTable *table, Symbol symbol, const Syntax *declarator) {
    symbol.name = syntax_get_name(declarator);
    symbol.position = symbols_get_position(table, declarator);
    if (syntax_find_child(declarator, SYNTAX_VariableDimension)) {
        symbol.dimensions = symbols_store_term(table, declarator);
    }
    if (symbol.category == NODE_PARAMETER) {
        symbol.value =
            symbols_store_constant(table, syntax_find_child(declarator, SYNTAX_EqualsValueClause));
    }
    uint32_t index = add_constant(table, &symbol);

    // A non-ANSI port has up to three declarations: its name, its direction and its type.
    Symbol *declared = symbols_get_symbol(table, index);
    if (is_direction(declared->category)) {
        declared->category = is_direction(symbol.category) ? symbol.category : declared->category;
        declared->position = is_direction(symbol.category) ? symbol.position : declared->position;
        declared->type = declared->type ? declared->type : symbol.type;
        declared->dimensions = declared->dimensions ? declared->dimensions : symbol.dimensions;
        declared->kind =
            symbol.kind == SYMBOL_INTERFACE_PORT ? SYMBOL_INTERFACE_PORT : declared->kind;
    }
    return index;
}

static void add_declarators(SymbolTable *table, Symbol prototype, const Syntax *node,
                            bool are_ports) {
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind == SYNTAX_TypeAssignment) {
            prototype.type = declare_type(table, prototype.scope,
                                          syntax_get_last_child(syntax_get_last_child(child)));
        } else if (child->kind != SYNTAX_Declarator) {
            continue;
        }
        uint32_t index = add_declarator(table, prototype, child);
        if (are_ports) {
            PortKey key = {syntax_get_name(child),
                           .is_parameter = prototype.category == NODE_PARAMETER};
            symbols_add_port(table, prototype.scope, key, index);
        }
    }
}

static void declare_values(SymbolTable *table, uint32_t scope, const Syntax *node,
                           NodeCategory category) {
    Symbol prototype = {.scope = scope, .category = category};
    prototype.type = declare_type(table, scope, get_declared_type(node));
    add_declarators(table, prototype, node, false);
}

static void declare_parameters(SymbolTable *table, uint32_t scope, const Syntax *node) {
    ScopeKind scope_kind = symbols_get_scope(table, scope)->kind;
    Symbol prototype = {.scope = scope, .category = NODE_PARAMETER};
    prototype.is_overridable = (scope_kind == SCOPE_MODULE || scope_kind == SCOPE_INTERFACE) &&
                               !syntax_find_child(node, TOKEN_LocalParamKeyword);
    if (node->kind == SYNTAX_TypeParameterDeclaration) {
        prototype.kind = SYMBOL_TYPE;
    } else {
        prototype.type = declare_type(table, scope, get_declared_type(node));
    }
    add_declarators(table, prototype, node, prototype.is_overridable);
}

// Updates `port`, which a following port inherits if it omits its direction or type.
static void read_port_header(Symbol *port, SymbolTable *table, const Syntax *header) {
    const Syntax *type = get_declared_type(header);
    bool has_direction = get_direction(header, NODE_UNKNOWN) != NODE_UNKNOWN;
    if (header && header->kind == SYNTAX_InterfacePortHeader) {
        *port =
            (Symbol){.scope = port->scope, .kind = SYMBOL_INTERFACE_PORT, .category = NODE_INOUT};
    } else if (has_direction || !is_omitted_type(type)) {
        bool is_named_type = type && type->kind == SYNTAX_NamedType;
        port->kind = is_named_type && !has_direction ? SYMBOL_INTERFACE_PORT : SYMBOL_VALUE;
        port->category = get_direction(header, port->category);
        port->type = declare_type(table, port->scope, type);
    }
}

static void declare_port_list(SymbolTable *table, uint32_t scope, const Syntax *list) {
    bool is_function = list->kind == SYNTAX_FunctionPortList;
    Symbol port = {.scope = scope, .category = is_function ? NODE_INPUT : NODE_INOUT};
    SYNTAX_FOR_EACH_CHILD(node, list) {
        if (node->kind == SYNTAX_ImplicitAnsiPort || node->kind == SYNTAX_FunctionPort) {
            read_port_header(&port, table, is_function ? node : syntax_get_child(node, 0));
            add_declarators(table, port, node, true);
            continue;
        }
        // A non-ANSI port name, or `.outer(inner)`.
        Symbol non_ansi_port = {syntax_get_name(syntax_get_child(node, 0)), .scope = scope,
                                .category = get_direction(node, NODE_INOUT),
                                .position = symbols_get_position(table, node)};
        PortKey key = {.name = syntax_get_name(node) ? syntax_get_name(node) : non_ansi_port.name};
        symbols_add_port(table, scope, key,
                         non_ansi_port.name ? symbols_add_symbol(table, &non_ansi_port) : NO_INDEX);
    }
}

static void declare_port(SymbolTable *table, uint32_t scope, const Syntax *node) {
    Symbol port = {.scope = scope, .category = NODE_INOUT};
    read_port_header(&port, table, syntax_get_child(node, 0));
    add_declarators(table, port, node, symbols_get_scope(table, scope)->kind == SCOPE_NESTED);
}

static void declare_typedef(SymbolTable *table, uint32_t scope, const Syntax *node) {
    Symbol symbol = {syntax_get_name(node), .scope = scope, .kind = SYMBOL_TYPE,
                     .position = symbols_get_position(table, node)};
    symbol.type = declare_type(table, scope, get_declared_type(node));
    if (syntax_find_child(node, SYNTAX_VariableDimension)) {
        symbol.dimensions = symbols_store_term(table, node);
    }
    symbols_add_symbol(table, &symbol);
}

NameHash declare_get_function_name(const Syntax *function) {
    return syntax_get_name(syntax_find_child(syntax_get_child(function, 0), SYNTAX_IdentifierName));
}

uint32_t declare_get_function_scope(SymbolTable *table, uint32_t scope, const Syntax *function) {
    return symbols_open_scope(table, scope, SCOPE_NESTED, declare_get_function_name(function));
}

static void declare_function(SymbolTable *table, uint32_t scope, const Syntax *node) {
    const Syntax *prototype = syntax_get_child(node, 0);
    uint32_t function_scope = declare_get_function_scope(table, scope, node);
    Symbol symbol = {
        declare_get_function_name(node), .scope = scope,
        .inner_scope = function_scope,   .kind = SYMBOL_FUNCTION,
        .category = NODE_VARIABLE,       .position = symbols_get_position(table, node)};
    symbol.type = declare_type(table, scope, get_declared_type(prototype));
    symbols_add_symbol(table, &symbol);
    const Syntax *ports = syntax_find_child(prototype, SYNTAX_FunctionPortList);
    if (ports) {
        declare_port_list(table, function_scope, ports);
    }
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind == SYNTAX_PortDeclaration) {
            declare_port(table, function_scope, child);
        }
    }
}

// Handles declarations in which each child declares one name.
static void declare_child_names(SymbolTable *table, uint32_t scope, const Syntax *node) {
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind == SYNTAX_PackageImportItem && child->size == 4) { // package :: name
            symbols_add_import(table, scope, child[1].value, child[3].value);
        } else if (child->kind == SYNTAX_HierarchicalInstance) {
            NameHash name = syntax_get_name(syntax_find_child(child, SYNTAX_InstanceName));
            symbols_add_symbol(table, &(Symbol){name, syntax_get_name(node), scope,
                                                .kind = SYMBOL_INSTANCE, .category = NODE_NET,
                                                .position = symbols_get_position(table, child)});
        } else if (child->kind == SYNTAX_IdentifierName) {
            symbols_add_symbol(table,
                               &(Symbol){syntax_get_name(child), .scope = scope,
                                         .category = NODE_PARAMETER, .is_loop_variable = true});
        }
    }
}

bool declare_symbols(SymbolTable *table, uint32_t scope, const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_DataDeclaration:
    case SYNTAX_ForVariableDeclaration:
        declare_values(table, scope, node, NODE_VARIABLE);
        return true;
    case SYNTAX_NetDeclaration:
    case SYNTAX_UserDefinedNetDeclaration:
        declare_values(table, scope, node, NODE_NET);
        return true;
    case SYNTAX_ParameterDeclarationStatement:
        declare_parameters(table, scope, node + 1);
        return true;
    case SYNTAX_ParameterDeclaration:
    case SYNTAX_TypeParameterDeclaration:
        declare_parameters(table, scope, node);
        return true;
    case SYNTAX_AnsiPortList:
    case SYNTAX_NonAnsiPortList:
        declare_port_list(table, scope, node);
        return true;
    case SYNTAX_PortDeclaration:
        declare_port(table, scope, node);
        return true;
    case SYNTAX_TypedefDeclaration:
        declare_typedef(table, scope, node);
        return true;
    case SYNTAX_FunctionDeclaration:
    case SYNTAX_TaskDeclaration:
        declare_function(table, scope, node);
        return true;
    case SYNTAX_PackageImportDeclaration:
    case SYNTAX_HierarchyInstantiation:
    case SYNTAX_GenvarDeclaration:
        declare_child_names(table, scope, node);
        return true;
    default:
        return false;
    }
}
