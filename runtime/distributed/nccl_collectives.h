// All-reduce between GPUs, through NCCL.
#pragma once

#include "runtime/backend.h"

extern const CollectiveOps nccl_sums;
