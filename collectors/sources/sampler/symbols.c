#include "collectors/sources/sampler/symbols.h"

#include "base/sort.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

enum { LONGEST_NAME = 1024 }; /* the most that the C++ library agrees to demangle */

/* Never mapped: a library that is rewritten meanwhile must not end the job. */
static bool read_at(int file, uint64_t offset, void *to, size_t size) {
    return pread(file, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int file, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section) {
    return read_at(file, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

/* A stripped library has only the names that it exports. */
static bool find_table(int file, Elf64_Shdr *table, Elf64_Shdr *names) {
    Elf64_Ehdr header;
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
    *table = (Elf64_Shdr){0};
    Elf64_Shdr section;
    for (size_t i = 0; i < header.e_shnum && table->sh_type != SHT_SYMTAB && read_section(file, &header, i, &section);
         i++)
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) *table = section;
    return table->sh_type && read_section(file, &header, table->sh_link, names);
}

static int by_address(const void *left, const void *right) {
    return XP_ORDER(((const xp_elf_function *)left)->address, ((const xp_elf_function *)right)->address);
}

static void read_functions(xp_symbols *symbols, int file, const Elf64_Shdr *table) {
    Elf64_Sym block[1024];
    for (size_t first = 0, all = table->sh_size / sizeof *block, count; first < all; first += count) {
        count = XP_MIN(XP_COUNT(block), all - first);
        if (!read_at(file, table->sh_offset + first * sizeof *block, block, count * sizeof *block)) return;
        for (const Elf64_Sym *entry = block; entry < block + count; entry++) {
            xp_elf_function function = {entry->st_value, (uint32_t)entry->st_size, entry->st_name};
            if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_shndx != SHN_UNDEF && function.size &&
                !xp_vec_push(&symbols->functions, function))
                return;
        }
    }
}

void xp_symbols_read(xp_symbols *symbols, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    Elf64_Shdr table, names;
    if (find_table(file, &table, &names)) {
        symbols->names_offset = names.sh_offset;
        read_functions(symbols, file, &table);
        xp_vec_sort(&symbols->functions, by_address);
    }
    close(file);
}

static const xp_elf_function *function_at(const xp_symbols *symbols, uint64_t address) {
    size_t low = 0;
    XP_BISECT(low, symbols->functions.count, i, symbols->functions.items[i].address <= address);
    const xp_elf_function *function = low ? &symbols->functions.items[low - 1] : NULL;
    return function && address - function->address < function->size ? function : NULL;
}

static void append_without_parameters(xp_buffer *out, const char *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    for (size_t depth = 0, size; *name; name += size) {
        xp_text rest = xp_text_of(name);
        size = 1;
        if (xp_text_starts(rest, anonymous)) {
            size = strlen(anonymous);
        } else if (xp_text_starts(rest, "operator")) {
            size = xp_text_starts(rest, "operator()") ? 10 : 8 + strspn(name + 8, "<>=-");
            if (!depth) xp_buffer_append(out, name, size);
        } else if (*name == '<' || *name == '(') {
            depth++;
        } else if (depth) {
            depth -= *name == '>' || *name == ')';
        } else if (xp_text_starts(rest, " const")) {
            size = strlen(" const");
        } else {
            xp_buffer_putc(out, *name);
        }
    }
}

/* A process with C++ in it has the demangler already. NULL if the name is not C++. */
static char *demangle(const char *name) {
    static char *(*demangler)(const char *name, char *room, size_t *size, int *status);
    if (strncmp(name, "_Z", 2) != 0) return NULL;
    void *library = demangler ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    if (!demangler) *(void **)&demangler = dlsym(library ? library : RTLD_DEFAULT, "__cxa_demangle");
    return demangler ? demangler(name, NULL, NULL, &(int){0}) : NULL;
}

bool xp_symbols_name(const xp_symbols *symbols, const char *path, uint64_t address, xp_buffer *out) {
    const xp_elf_function *function = function_at(symbols, address);
    int file = function ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return false;
    char name[LONGEST_NAME + 1] = {0};
    bool found = pread(file, name, LONGEST_NAME, (off_t)(symbols->names_offset + function->name)) > 0 && *name;
    close(file);
    name[strcspn(name, ".@\n")] = '\0'; /* a compiler's ".cold" or ".isra.0", or a version */
    char *plain = found ? demangle(name) : NULL;
    if (plain) append_without_parameters(out, plain);
    else xp_buffer_printf(out, "%.200s", name);
    free(plain);
    return found;
}
