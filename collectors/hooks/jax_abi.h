/* jax_abi.h: the layout of PJRT's profiler extension, as far as we use it.
 *
 * Each struct starts with as much of its size as its maker knows; new members go last. A function returns NULL, or an
 * error of the plugin's own making. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* PLUGIN_Profiler, which is ours to define */
typedef struct xp_pjrt_profiler xp_pjrt_profiler;

/* PLUGIN_Profiler_Create_Args */
typedef struct {
    size_t size;
    const char *options;
    size_t options_size;
    xp_pjrt_profiler *profiler; /* out */
} xp_pjrt_creation;

/* PLUGIN_Profiler_Start_Args, and likewise Stop and Destroy */
typedef struct {
    size_t size;
    xp_pjrt_profiler *profiler;
} xp_pjrt_call;

/* PLUGIN_Profiler_CollectData_Args */
typedef struct {
    size_t size;
    xp_pjrt_profiler *profiler;
    const void *bytes; /* out: an encoded XSpace, which the profiler keeps until it is destroyed */
    size_t byte_count; /* out */
} xp_pjrt_collection;

/* PLUGIN_Profiler_Api */
typedef struct {
    size_t size;
    void *extension;
    void *error_functions[3]; /* called only on an error of ours */
    void *(*create)(xp_pjrt_creation *creation);
    void *(*destroy)(xp_pjrt_call *call);
    void *(*start)(xp_pjrt_call *call);
    void *(*stop)(xp_pjrt_call *call);
    void *(*collect)(xp_pjrt_collection *collection);
} xp_pjrt_functions;

enum { XP_PJRT_PROFILER_EXTENSION = 1 };

/* PJRT_Profiler_Extension */
typedef struct {
    size_t size;
    int type;
    void *next;
    const xp_pjrt_functions *functions;
    int64_t context;
} xp_pjrt_extension;

/* The start of PJRT_Api */
typedef struct {
    size_t size;
    const xp_pjrt_extension *extensions;
} xp_pjrt_api;

__attribute__((visibility("default"))) const xp_pjrt_api *xp_jax_plugin(void);
