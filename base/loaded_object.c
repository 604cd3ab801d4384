#include "base/loaded_object.h"

typedef struct {
    ElfW(Addr) address;
    struct dl_phdr_info object;
} ObjectSearch;

static int match_object(struct dl_phdr_info *object, size_t, void *context) {
    ObjectSearch *search = context;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->object = *object;
            return 1;
        }
    }
    return 0;
}

struct dl_phdr_info loaded_object_find(const void *address) {
    ObjectSearch search = {.address = (ElfW(Addr))address};
    dl_iterate_phdr(match_object, &search);
    return search.object;
}
