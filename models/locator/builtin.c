#include "models/locator/builtin.h"

// Cache-line aligned, so that the tensor data is aligned as in a memory-mapped model file.
alignas(64) static const unsigned char lite_model[] = {
#embed "../weights/lite/model.safetensors"
};

alignas(64) static const unsigned char full_model[] = {
#embed "../weights/full/model.safetensors"
};

alignas(64) static const unsigned char site_model[] = {
#embed "../weights/sites/model.safetensors"
};

GBytes *builtin_model_get_bytes(const char *name) {
    if (g_str_equal(name, MODEL_LITE)) {
        return g_bytes_new_static(lite_model, sizeof lite_model);
    }
    if (g_str_equal(name, MODEL_SITES)) {
        return g_bytes_new_static(site_model, sizeof site_model);
    }
    return g_str_equal(name, MODEL_FULL) ? g_bytes_new_static(full_model, sizeof full_model) : NULL;
}
