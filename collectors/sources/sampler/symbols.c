#include "collectors/sources/sampler/symbols.h"

#include "base/sort.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

enum { LONGEST_NAME = 1024 }; /* the most that the C++ library agrees to demangle */

static bool is_unchanged(int file, const struct stat *then) {
    struct stat now;
    return fstat(file, &now) == 0 && now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static bool has_layout(Elf *elf, uint64_t layout) {
    size_t count;
    if (xp_dw.elf_getphdrnum(elf, &count) != 0) return false;
    const Elf64_Phdr *segments = xp_dw.elf64_getphdr(elf);
    return segments && xp_text_hash((xp_text){(const char *)segments, count * sizeof *segments}) == layout;
}

static int by_address(const void *left, const void *right) {
    return XP_ORDER(((const xp_elf_function *)left)->address, ((const xp_elf_function *)right)->address);
}

static void read_functions(xp_symbols *symbols, Elf *elf, Elf_Scn *table) {
    const Elf64_Shdr *names = xp_dw.elf64_getshdr(xp_dw.elf_getscn(elf, xp_dw.elf64_getshdr(table)->sh_link));
    const Elf_Data *data = xp_dw.elf_getdata(table, NULL);
    if (!names || !data || !data->d_buf) return;
    symbols->names_offset = names->sh_offset;
    const Elf64_Sym *entries = data->d_buf;
    for (size_t i = 0; i < data->d_size / sizeof *entries; i++) {
        const Elf64_Sym *entry = &entries[i];
        if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_shndx == SHN_UNDEF || !entry->st_size) continue;
        xp_elf_function function = {entry->st_value, (uint32_t)entry->st_size, entry->st_name};
        if (!xp_vec_push(&symbols->functions, function)) break;
    }
    xp_vec_sort(&symbols->functions, by_address);
}

static void read_sections(xp_symbols *symbols, Elf *elf) {
    enum { USUAL_COMPRESSION = 4 };
    size_t section_names;
    if (xp_dw.elf_getshdrstrndx(elf, &section_names) != 0) return;
    Elf_Scn *table = NULL;
    bool needs_other_file = false;
    for (Elf_Scn *section = xp_dw.elf_nextscn(elf, NULL); section; section = xp_dw.elf_nextscn(elf, section)) {
        const Elf64_Shdr *header = xp_dw.elf64_getshdr(section);
        const char *name = header ? xp_dw.elf_strptr(elf, section_names, header->sh_name) : NULL;
        if (!name) continue;
        /* A stripped library has only the names that it exports. */
        if (header->sh_type == SHT_SYMTAB || (header->sh_type == SHT_DYNSYM && !table)) table = section;
        if (xp_text_starts(xp_text_of(name), ".debug_"))
            symbols->debug_bytes += header->sh_size * (header->sh_flags & SHF_COMPRESSED ? USUAL_COMPRESSION : 1);
        needs_other_file |= strcmp(name, ".gnu_debugaltlink") == 0; /* which libdw would map */
    }
    if (needs_other_file) symbols->debug_bytes = 0;
    if (table) read_functions(symbols, elf, table);
}

/* ELF_C_READ copies what it needs and maps nothing, so a file that is rewritten later cannot end the job. */
void xp_symbols_read(xp_symbols *symbols, const char *path, uint64_t layout, uint64_t room) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return;
    Elf *elf = fstat(file, &symbols->file) == 0 ? xp_dw.elf_begin(file, ELF_C_READ, NULL) : NULL;
    if (elf && has_layout(elf, layout)) read_sections(symbols, elf);
    xp_dw.elf_end(elf); /* and with it the copy of the symbol table */
    if (symbols->debug_bytes && symbols->debug_bytes <= room) {
        symbols->debug_sections = xp_dw.elf_begin(file, ELF_C_READ, NULL);
        symbols->debug = xp_dw.dwarf_begin_elf(symbols->debug_sections, DWARF_C_READ, NULL);
        xp_dw.elf_cntl(symbols->debug_sections, ELF_C_FDDONE);
    }
    if (!is_unchanged(file, &symbols->file)) xp_symbols_free(symbols);
    close(file);
}

void xp_symbols_free(xp_symbols *symbols) {
    xp_dw.dwarf_end(symbols->debug);
    xp_dw.elf_end(symbols->debug_sections);
    free(symbols->functions.items);
    *symbols = (xp_symbols){0};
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

void xp_append_demangled(xp_buffer *out, const char *name) {
    char *plain = demangle(name);
    if (plain) append_without_parameters(out, plain);
    else xp_buffer_printf(out, "%.200s", name);
    free(plain);
}

bool xp_symbols_name(const xp_symbols *symbols, const char *path, uint64_t address, xp_buffer *out) {
    const xp_elf_function *function = function_at(symbols, address);
    int file = function ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) return false;
    char name[LONGEST_NAME + 1] = {0};
    ssize_t size = pread(file, name, LONGEST_NAME, (off_t)(symbols->names_offset + function->name));
    bool found = size > 0 && *name && is_unchanged(file, &symbols->file);
    close(file);
    name[strcspn(name, ".@\n")] = '\0'; /* a compiler's ".cold" or ".isra.0", or a version */
    if (found) xp_append_demangled(out, name);
    return found;
}
