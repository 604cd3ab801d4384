// A stand-in for libcuda.so.1 whose cuInit answers DRIVER_RESULT, to test the choice of a device.
#include <stdlib.h>

int cuInit(unsigned flags);

int cuInit(unsigned flags) {
    const char *result = getenv("DRIVER_RESULT");
    return result && !flags ? (int)strtol(result, NULL, 10) : 0;
}
