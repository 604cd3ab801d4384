// The interface that each tests/fuzz/fuzz_NAME.c implements. docs/testing.md describes how to run
// them.
#pragma once

#include "tests/support/support.h"

typedef struct {
    const char *bytes; // NUL-terminated
    size_t size;
} FuzzInput;

typedef struct {
    // Adds valid inputs with fuzz_add_seed*. It runs first, so it may also set up state for
    // `run_input`.
    void (*add_seeds)(GPtrArray *seeds);
    // Passes the input to the code under test, asserts its invariants, and returns its Status. Any
    // input but a seed may be rejected.
    Status (*run_input)(FuzzInput input);
    const char *const *dictionary; // tokens to insert; NULL-terminated, or NULL
    int iteration_count;           // for the quick run, which should take under a second
} FuzzTarget;

extern const FuzzTarget fuzz_target;

void fuzz_add_seed(GPtrArray *seeds, const char *text);
void fuzz_add_seed_files(GPtrArray *seeds,
                         const char *pattern); // the glob `pattern` must match a file

// Writes `input` to the temporary file `name`, and returns its path.
const char *fuzz_write_file(const char *name, FuzzInput input);

// Used by the two drivers.
GPtrArray *fuzz_make_seeds(void); // array of GBytes
Status fuzz_run_input(const void *bytes, size_t size);
