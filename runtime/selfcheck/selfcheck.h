// Tests any device's kernels against a naive float64 reference.
#pragma once

#include "runtime/device.h"

typedef struct {
    const char *name;        // of the case
    const char *buffer_name; // the buffer with the largest error
    // The maximum absolute difference divided by the reference's maximum magnitude. It is infinite
    // after a NaN, an unwritten output, a modified input or an out-of-bounds write.
    double error;
    double tolerance;
    bool passed;
    uint64_t digest; // hash of the outputs' bytes, which must be equal from run to run
} SelfcheckResult;

typedef void SelfcheckCallback(const SelfcheckResult *result, void *user_data);

// Runs the cases whose names contain `filter` (NULL for all), and calls `report` for each. Fails if
// any case fails. Both functions restore the device's precision.
Status selfcheck_run(Device *device, const char *filter, SelfcheckCallback *report,
                     void *user_data);
// Runs a few small cases that cover every op.
Status selfcheck_run_quick(Device *device);
