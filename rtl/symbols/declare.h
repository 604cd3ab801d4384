// Adds declarations to a file's symbol table.
#pragma once

#include "rtl/symbols/symbols.h"

// Adds the symbols declared by `node`: signals, ports, parameters, types, imports, instances, or a
// function and its ports. Returns false if `node` is not a declaration.
bool declare_symbols(SymbolTable *table, uint32_t scope, const Syntax *node);

// Returns the scope of `function`, a function or task declared in `scope`.
uint32_t declare_get_function_scope(SymbolTable *table, uint32_t scope, const Syntax *function);
NameHash declare_get_function_name(const Syntax *function);
