// The backward pass, overlapped with the all-reduce of the gradients.
#pragma once

#include "runtime/distributed/communicator.h"
#include "runtime/parameters.h"
#include "runtime/tape.h"

// Collective. Runs the backward pass of `tape` and all-reduces (sums) the gradients of
// `parameters`. With `has_earlier_passes`, they also hold gradients that `tape` does not record.
Status gradients_compute(Parameters *parameters, Tape *tape, Communicator *group,
                         bool has_earlier_passes);
