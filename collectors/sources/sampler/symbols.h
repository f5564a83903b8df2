/* symbols.h: the names of a library's functions, and its debug information, from its file. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "collectors/sources/sampler/libdw.h"

#include <sys/stat.h>

typedef struct {
    uint64_t address;
    uint32_t size, name;
} xp_elf_function;

/* All zeros knows no names. */
typedef struct {
    XP_VEC(xp_elf_function) functions; /* by address */
    uint64_t names_offset;             /* the names, which can take 100 MB, stay in the file */
    struct stat file;
    uint64_t debug_bytes; /* in the file, whether or not they were read */
    Elf *debug_sections;
    Dwarf *debug; /* or NULL */
} xp_symbols;

/* Leaves it empty if the file cannot be read, or is no longer the one that was loaded, whose program headers have the
 * hash `layout`. Debug information is read only if it fits in `room` bytes. */
void xp_symbols_read(xp_symbols *symbols, const char *path, uint64_t layout, uint64_t room);
void xp_symbols_free(xp_symbols *symbols);

/* Appends the name of the function at `address`, as the file counts. False if none is known. */
bool xp_symbols_name(const xp_symbols *symbols, const char *path, uint64_t address, xp_buffer *out);
/* Appends a name; one in C++ without its parameters or those of its templates, which can fill a page. */
void xp_append_demangled(xp_buffer *out, const char *name);
