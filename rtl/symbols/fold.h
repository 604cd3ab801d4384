// Constant folding and type evaluation across a design, using default parameter values.
#pragma once

#include "rtl/symbols/linker.h"
#include "rtl/syntax/operators.h"

typedef enum {
    CONST_UNKNOWN,
    CONST_OVERRIDABLE, // depends on a parameter that an instance may override
    CONST_EXACT
} ConstKind;

typedef struct {
    int64_t number;
    ConstKind kind;
} Constant;

// The declared range `[left:right]` of an array. A bound is exact if no instance can override it.
typedef struct {
    int32_t left, right;
    int8_t direction; // 1 if descending, -1 if ascending, 0 if unknown
    bool is_left_exact : 1;
    bool is_right_exact : 1;
    bool is_unpacked : 1;
    bool is_signed : 1;
} ArrayBounds;

// Types are identified by index; 0 is TYPE_UNKNOWN.
typedef struct {
    uint32_t width;     // in bits, including unpacked dimensions; 0 if unknown
    uint32_t element;   // element type of an array
    uint32_t struct_id; // identifies a struct's entries in FoldContext.fields; otherwise 0
    ArrayBounds bounds;
    bool is_width_exact;
    bool is_union;
} FoldedType;

enum { TYPE_UNKNOWN, TYPE_BIT };

typedef struct {
    Constant value;
    uint32_t type;
    bool has_value, has_type;
} FoldedSymbol;

typedef struct {
    const Linker *linker;
    GArray *types;
    FoldedSymbol *symbols; // memoized results, indexed by symbol
    GHashTable *fields;    // (struct_id, name) -> type
    uint32_t struct_count;
    int depth;
    // If set, supplies the value of each named constant, as in one instance of a module.
    Constant (*get_symbol_value)(void *user_data, uint32_t symbol);
    void *user_data;
} FoldContext;

enum { MAX_FOLD_DEPTH = 256 };

void fold_context_init(FoldContext *context, const Linker *linker);
void fold_context_clear(FoldContext *context);

// fold_constant.c. `node` may be NULL in all of these functions.
Constant fold_constant(FoldContext *context, ScopeRef scope_ref, const Syntax *node);
// Evaluates the initializer of the symbol `index`, without memoization.
Constant fold_initializer(FoldContext *context, uint32_t index);
// Applies the binary operator `type` to `a` and `b`.
Constant fold_operator(Operator type, Constant a, Constant b);
// Evaluates the lowest and highest index of the selector `node`, and returns their ConstKind.
ConstKind fold_selector(int64_t *low, int64_t *high, FoldContext *context, ScopeRef scope_ref,
                        const Syntax *node);
// Returns the number of elements that the selector `node` selects, or 0 if unknown.
int64_t fold_selector_size(FoldContext *context, ScopeRef scope_ref, const Syntax *node);
// Resolves `name` or `package::name` to a symbol, ignoring selects. Returns NO_INDEX if not found.
uint32_t fold_resolve_name(const FoldContext *context, ScopeRef scope_ref, const Syntax *node);

// fold_type.c
static inline FoldedType fold_get_type(const FoldContext *context, uint32_t type) {
    return g_array_index(context->types, FoldedType, type);
}
uint32_t fold_type(FoldContext *context, ScopeRef scope_ref, const Syntax *node);
uint32_t fold_symbol_type(FoldContext *context, uint32_t symbol);
uint32_t fold_make_array_type(FoldContext *context, uint32_t element,
                              int64_t count); // `count` is 0 if unknown
// Whether `type` is a struct or union that has no member `name`.
bool fold_lacks_field(const FoldContext *context, uint32_t type, NameHash name);
uint32_t fold_find_field(const FoldContext *context, uint32_t type, NameHash name);
