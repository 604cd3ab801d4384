#include "rtl/syntax/import_table.h"

#include "base/loaded_object.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Elf64_Addr base;
    Elf64_Xword dynamic[DT_NUM];       // by tag; glibc has relocated the addresses
    Elf64_Addr relro_start, relro_end; // the pages that the loader made read-only
} ElfObject;

static Elf64_Addr round_down_to_page(Elf64_Addr address) {
    return address - address % getpagesize();
}

static ElfObject read_object(const void *object_address) {
    struct dl_phdr_info loaded = loaded_object_find(object_address);
    ElfObject object = {.base = loaded.dlpi_addr};
    for (int i = 0; i < loaded.dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &loaded.dlpi_phdr[i];
        Elf64_Addr start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            object.relro_start = round_down_to_page(start);
            object.relro_end = round_down_to_page(start + segment->p_memsz);
        } else if (segment->p_type == PT_DYNAMIC) {
            for (const Elf64_Dyn *entry = (const void *)start; entry->d_tag != DT_NULL; entry++) {
                if (entry->d_tag < DT_NUM) {
                    object.dynamic[entry->d_tag] = entry->d_un.d_val;
                }
            }
        }
    }
    return object;
}

static bool write_slot(const ElfObject *object, Elf64_Addr slot, void *value) {
    void *page = (void *)round_down_to_page(slot);
    bool is_read_only = object->relro_start <= slot && slot < object->relro_end;
    if (is_read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    g_atomic_pointer_set((void **)slot, value);
    return !is_read_only || mprotect(page, getpagesize(), PROT_READ) == 0;
}

// Returns whether any of the relocations in the table at `address_tag` was redirected.
static bool redirect_relocations(const ElfObject *object, int address_tag, int size_tag,
                                 const char *symbol, void *replacement) {
    const Elf64_Rela *relocations = (const void *)object->dynamic[address_tag];
    const Elf64_Sym *symbols = (const void *)object->dynamic[DT_SYMTAB];
    const char *names = (const void *)object->dynamic[DT_STRTAB];
    bool is_redirected = false;
    for (size_t i = 0; i < object->dynamic[size_tag] / sizeof *relocations; i++) {
        size_t index = ELF64_R_SYM(relocations[i].r_info);
        if (index && symbols[index].st_shndx == SHN_UNDEF &&
            g_str_equal(names + symbols[index].st_name, symbol)) {
            is_redirected |=
                write_slot(object, object->base + relocations[i].r_offset, replacement);
        }
    }
    return is_redirected;
}

bool import_table_redirect(const void *object_address, const char *symbol, void *replacement) {
    ElfObject object = read_object(object_address);
    bool has_plt_slot = redirect_relocations(&object, DT_JMPREL, DT_PLTRELSZ, symbol, replacement);
    return redirect_relocations(&object, DT_RELA, DT_RELASZ, symbol, replacement) || has_plt_slot;
}
