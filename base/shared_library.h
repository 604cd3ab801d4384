// The one dlopen loader. It is header-only and free of GLib, so that the CUDA back end can use it.
#pragma once

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *name;
    void *destination; // address of the function or object pointer that receives the symbol
} SharedSymbol;

// Never NULL: dlerror returns NULL for a symbol that exists and whose address is NULL.
static inline const char *shared_library_get_error(void) {
    const char *message = dlerror();
    return message ? message : "a symbol's address is NULL";
}

// Opens `file` with RTLD_NOW | `flags` and resolves all `symbols`. Returns NULL on success, or the
// dynamic linker's message, which is valid until this thread's next dlopen or dlsym call. The
// library is never unloaded, since it may have started threads or registered exit handlers.
static inline const char *shared_library_load(const char *file, int flags,
                                              const SharedSymbol *symbols, size_t symbol_count) {
    void *library = dlopen(file, RTLD_NOW | flags);
    if (!library) {
        return shared_library_get_error();
    }
    for (size_t i = 0; i < symbol_count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address) {
            return shared_library_get_error();
        }
        memcpy(symbols[i].destination, (const void *)&address, sizeof address);
    }
    return NULL;
}
