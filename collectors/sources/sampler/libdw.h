/* libdw.h: elfutils' libdw and libelf, which are loaded only into a job that samples.
 *
 * libdwfl is not used: it maps files, which can shrink under it, and asks debuginfod servers for more. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

// clang-format off
#define XP_LIBDW_FUNCTIONS(X) \
    X(elf_version) X(elf_begin) X(elf_memory) X(elf_cntl) X(elf_end) X(elf_getphdrnum) X(elf64_getphdr) \
    X(elf_getshdrstrndx) X(elf_nextscn) X(elf_getscn) X(elf64_getshdr) X(elf_getdata) X(elf_strptr) \
    X(dwarf_getcfi_elf) X(dwarf_cfi_end) X(dwarf_cfi_addrframe) \
    X(dwarf_frame_info) X(dwarf_frame_cfa) X(dwarf_frame_register) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_new_oom_handler) X(dwarf_get_units) X(dwarf_child) X(dwarf_siblingof) \
    X(dwarf_tag) X(dwarf_haspc) X(dwarf_attr_integrate) X(dwarf_formstring) X(dwarf_formudata) \
    X(dwarf_getsrc_die) X(dwarf_linesrc) X(dwarf_lineno) X(dwarf_getsrcfiles) X(dwarf_filesrc)
// clang-format on

typedef struct {
#define XP_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    XP_LIBDW_FUNCTIONS(XP_MEMBER)
#undef XP_MEMBER
} xp_libdw;

/* Valid once xp_libdw_load has succeeded. */
extern xp_libdw xp_dw;

/* Takes the wheel's copy, which is beside the collector, or else the system's. One thread at a time. */
bool xp_libdw_load(void);
/* False if a call of libdw from this thread would crash the job's leak checker. Another thread will do. */
bool xp_libdw_suits_thread(void);
