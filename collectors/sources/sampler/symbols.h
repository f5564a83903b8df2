/* symbols.h: the names of a library's functions, from its file. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

typedef struct {
    uint64_t address;
    uint32_t size, name;
} xp_elf_function;

typedef struct {
    XP_VEC(xp_elf_function) functions; /* by address */
    uint64_t names_offset;
} xp_symbols;

/* Leaves it empty if the file cannot be read. Release with free(functions.items). */
void xp_symbols_read(xp_symbols *symbols, const char *path);

/* Appends the name of the function at `address`, as the file counts; one in C++ without its parameters or those of its
 * templates, which can fill a page. False if none is known. */
bool xp_symbols_name(const xp_symbols *symbols, const char *path, uint64_t address, xp_buffer *out);
