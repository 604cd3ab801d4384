// Evaluates types in the detail needed to compute widths: bits, arrays and structs.
#include "rtl/symbols/fold.h"

enum { MAX_DIMENSIONS = 16 };

void fold_context_init(FoldContext *context, const Linker *linker) {
    *context = (FoldContext){linker, ARRAY_NEW(FoldedType),
                             g_new0(FoldedSymbol, linker->symbol_count), .fields = index_map_new()};
    array_push(context->types, &(FoldedType){0});
    array_push(context->types,
               &(FoldedType){.width = 1, .element = TYPE_BIT, .is_width_exact = true});
}

void fold_context_clear(FoldContext *context) {
    g_array_unref(context->types);
    g_free(context->symbols);
    g_hash_table_unref(context->fields);
}

uint32_t fold_make_array_type(FoldContext *context, uint32_t element, int64_t count) {
    int64_t width =
        count > 0 && count <= INT32_MAX ? count * fold_get_type(context, element).width : 0;
    return array_push(context->types,
                      &(FoldedType){width <= INT32_MAX ? width : 0, .element = element});
}

// DfgNode.name_hash holds only the low 32 bits of a NameHash.
static uint64_t make_field_key(uint32_t struct_id, NameHash name) {
    return name_combine_hashes(struct_id, (uint32_t)name);
}

uint32_t fold_find_field(const FoldContext *context, uint32_t type, NameHash name) {
    uint32_t field = index_map_get(context->fields,
                                   make_field_key(fold_get_type(context, type).struct_id, name));
    return field == NO_INDEX ? TYPE_UNKNOWN : field;
}

bool fold_lacks_field(const FoldContext *context, uint32_t type, NameHash name) {
    uint32_t struct_id = fold_get_type(context, type).struct_id;
    return struct_id && index_map_get(context->fields, make_field_key(struct_id, name)) == NO_INDEX;
}

static bool is_exact_bound(Constant bound) {
    return bound.kind == CONST_EXACT && bound.number > INT32_MIN && bound.number < INT32_MAX;
}

static ArrayBounds fold_bounds(FoldContext *context, ScopeRef scope_ref, const Syntax *selector) {
    if (!selector ||
        (selector->kind != SYNTAX_SimpleRangeSelect && selector->kind != SYNTAX_BitSelect)) {
        return (ArrayBounds){0};
    }
    Constant left = fold_constant(context, scope_ref, syntax_get_child(selector, 0));
    if (selector->kind == SYNTAX_BitSelect) { // `[size]` is `[0:size-1]`
        bool is_exact = is_exact_bound(left);
        return (ArrayBounds){0, is_exact ? (int32_t)left.number - 1 : 0, -1, .is_left_exact = true,
                             .is_right_exact = is_exact};
    }
    Constant right = fold_constant(context, scope_ref, syntax_get_child(selector, 1));
    ArrayBounds bounds = {(int32_t)left.number, (int32_t)right.number,
                          .is_left_exact = is_exact_bound(left),
                          .is_right_exact = is_exact_bound(right)};
    if (bounds.is_left_exact && bounds.is_right_exact) {
        bounds.direction = bounds.left >= bounds.right ? 1 : -1;
    } else if (bounds.is_right_exact && bounds.right == 0) { // `[Width-1:0]`
        bounds.direction = 1;
    } else if (bounds.is_left_exact && bounds.left == 0) {
        bounds.direction = -1;
    }
    return bounds;
}

static uint32_t add_dimension(FoldContext *context, ScopeRef scope_ref, uint32_t element,
                              const Syntax *selector, const Syntax *declaration) {
    ArrayBounds bounds = fold_bounds(context, scope_ref, selector);
    bounds.is_unpacked =
        declaration->kind == SYNTAX_Declarator || declaration->kind == SYNTAX_TypedefDeclaration;
    bounds.is_signed = syntax_find_child(declaration, TOKEN_SignedKeyword) != NULL;
    uint32_t index =
        fold_make_array_type(context, element, fold_selector_size(context, scope_ref, selector));
    FoldedType *array = &g_array_index(context->types, FoldedType, index);
    array->bounds = bounds;
    array->is_width_exact = array->width > 0 && bounds.is_left_exact && bounds.is_right_exact &&
                            fold_get_type(context, element).is_width_exact;
    return index;
}

// Wraps `type` in the dimensions among the children of `node`.
static uint32_t add_dimensions(FoldContext *context, ScopeRef scope_ref, uint32_t type,
                               const Syntax *node) {
    const Syntax *selectors[MAX_DIMENSIONS];
    int selector_count = 0;
    if (!node) {
        return type;
    }
    SYNTAX_FOR_EACH_CHILD(child, node) {
        if (child->kind != SYNTAX_VariableDimension && child->kind != SYNTAX_ElementSelect) {
            continue;
        }
        if (selector_count == MAX_DIMENSIONS) {
            return TYPE_UNKNOWN;
        }
        bool is_select = child->kind == SYNTAX_ElementSelect;
        selectors[selector_count++] = syntax_get_child(
            is_select ? child : syntax_find_child(child, SYNTAX_RangeDimensionSpecifier), 0);
    }
    while (selector_count > 0) {
        type = add_dimension(context, scope_ref, type, selectors[--selector_count], node);
    }
    return type;
}

static uint32_t fold_struct(FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    FoldedType struct_type = {.element = TYPE_BIT,
                              .struct_id = ++context->struct_count,
                              .is_union = node->kind == SYNTAX_UnionType};
    int64_t width = 0;
    bool is_width_known = true;
    SYNTAX_FOR_EACH_CHILD(member, node) {
        if (member->kind != SYNTAX_StructUnionMember) {
            continue;
        }
        uint32_t member_type = fold_type(context, scope_ref, syntax_get_child(member, 0));
        SYNTAX_FOR_EACH_CHILD(declarator, member) {
            if (declarator->kind == SYNTAX_Declarator) {
                uint32_t field_type = add_dimensions(context, scope_ref, member_type, declarator);
                FoldedType field = fold_get_type(context, field_type);
                index_map_set(context->fields,
                              make_field_key(struct_type.struct_id, syntax_get_name(declarator)),
                              field_type);
                width =
                    node->kind == SYNTAX_UnionType ? MAX(width, field.width) : width + field.width;
                is_width_known &= field.width > 0;
            }
        }
    }
    struct_type.width = is_width_known && width <= INT32_MAX ? width : 0;
    return array_push(context->types, &struct_type);
}

static uint32_t fold_base_type(FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    switch (node->kind) {
    case SYNTAX_ImplicitType:
    case SYNTAX_LogicType:
    case SYNTAX_RegType:
    case SYNTAX_BitType:
        return TYPE_BIT;
    case SYNTAX_ByteType:
        return fold_make_array_type(context, TYPE_BIT, 8);
    case SYNTAX_ShortIntType:
        return fold_make_array_type(context, TYPE_BIT, 16);
    case SYNTAX_IntType:
    case SYNTAX_IntegerType:
        return fold_make_array_type(context, TYPE_BIT, 32);
    case SYNTAX_LongIntType:
    case SYNTAX_TimeType:
        return fold_make_array_type(context, TYPE_BIT, 64);
    case SYNTAX_EnumType: {
        const Syntax *base = syntax_get_child(node, 0);
        return base && base->kind != SYNTAX_Declarator
                   ? fold_type(context, scope_ref, base)
                   : fold_make_array_type(context, TYPE_BIT, 32);
    }
    case SYNTAX_StructType:
    case SYNTAX_UnionType:
        return fold_struct(context, scope_ref, node);
    default: {
        uint32_t symbol = fold_resolve_name(context, scope_ref, node);
        return symbol == NO_INDEX ? TYPE_UNKNOWN : fold_symbol_type(context, symbol);
    }
    }
}

uint32_t fold_type(FoldContext *context, ScopeRef scope_ref, const Syntax *node) {
    node = syntax_unwrap_expression(node);
    if (!node || context->depth == MAX_FOLD_DEPTH) {
        return TYPE_UNKNOWN;
    }
    context->depth++;
    uint32_t type = fold_base_type(context, scope_ref, node);
    type = add_dimensions(context, scope_ref, type,
                          node->kind == SYNTAX_ScopedName ? syntax_get_last_child(node) : node);
    context->depth--;
    return type;
}

// Infers the type of a symbol declared without one.
static uint32_t infer_type(FoldContext *context, ScopeRef scope_ref, const Symbol *symbol) {
    if (symbol->kind != SYMBOL_VALUE && symbol->kind != SYMBOL_FUNCTION) {
        return TYPE_UNKNOWN;
    }
    if (symbol->category != NODE_PARAMETER && symbol->category != NODE_ENUM_VALUE) {
        return TYPE_BIT;
    }
    const Syntax *value =
        syntax_unwrap_expression(symbols_get_term(scope_ref_get_table(scope_ref), symbol->value));
    if (!value || symbol->category == NODE_ENUM_VALUE) {
        return fold_make_array_type(context, TYPE_BIT, 32);
    }
    if (syntax_is_literal(value)) {
        return fold_make_array_type(context, TYPE_BIT, syntax_get_literal_width(value));
    }
    return fold_make_array_type(context, TYPE_BIT,
                                fold_constant(context, scope_ref, value).kind ? 32 : 0);
}

uint32_t fold_symbol_type(FoldContext *context, uint32_t index) {
    FoldedSymbol *folded = &context->symbols[index];
    if (!folded->has_type) {
        folded->has_type = true; // set first, so that a cyclic definition evaluates to TYPE_UNKNOWN
        const Symbol *symbol = linker_get_symbol(context->linker, index);
        ScopeRef scope_ref = linker_get_scope(context->linker, index);
        const SymbolTable *table = scope_ref_get_table(scope_ref);
        uint32_t type = symbol->type
                            ? fold_type(context, scope_ref, symbols_get_term(table, symbol->type))
                            : infer_type(context, scope_ref, symbol);
        if (symbol->kind == SYMBOL_TYPE && symbol->is_overridable) {
            FoldedType default_type = fold_get_type(context, type);
            default_type.bounds = (ArrayBounds){0};
            default_type.is_width_exact = false;
            type = array_push(context->types, &default_type);
        }
        folded->type =
            add_dimensions(context, scope_ref, type, symbols_get_term(table, symbol->dimensions));
    }
    return folded->type;
}
