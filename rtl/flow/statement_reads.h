// Finds, in a block's DFG, what each statement writes and what those values depend on.
#pragma once

#include "rtl/graph/select_path.h"
#include "rtl/symbols/linker.h"

typedef struct {
    const Access *access;
    EdgeRole role;
    bool is_copy;       // the value reaches the target unchanged, or the target takes all of it
    SelectPath members; // the part of the target that an assignment pattern gives the value to
} StatementOperand;

typedef struct StatementReader StatementReader;

StatementReader *statement_reader_new(const Linker *linker, const LinkedUnit *unit);
void statement_reader_free(StatementReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatementReader, statement_reader_free)

// Replaces the contents of two arrays of StatementOperand. `reads` includes the enclosing
// conditions, and the signals that called functions use besides their arguments. Statements must
// be passed in the unit's order.
void statement_reader_list_operands(GArray *reads, GArray *writes, StatementReader *reader,
                                    const Statement *statement);
