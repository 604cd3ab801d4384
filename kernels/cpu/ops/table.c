// The kernel table of this CPU_VARIANT.
#include "kernels/cpu/ops/ops.h"

#define CPU_ENTRY(name, Op) .name = CPU(name),
const Kernels CPU(kernels) = {KERNEL_LIST(CPU_ENTRY) CPU_KERNEL_LIST(CPU_ENTRY)};
