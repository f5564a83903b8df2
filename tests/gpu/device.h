/* device.h: work for a GPU, real or not, through a driver that is loaded at run time. A failure ends the program. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

enum { EXIT_SKIPPED = 77 };

_Noreturn void quit(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define check(condition, ...) ((condition) ? (void)0 : quit(1, __VA_ARGS__))

/* cuda.h makes macros of some names, which must be expanded before they are quoted. */
#define QUOTED(name) #name
#define CU(function, ...) succeed(((__typeof__(&(function)))driver_function(QUOTED(function)))(__VA_ARGS__), #function)
void *driver_function(const char *name);
void succeed(CUresult result, const char *function);

/* Ends the program as skipped if there is no driver. */
void load_driver(void);
/* The same if there is no GPU. Makes its context the thread's. */
CUcontext use_gpu(int number);
CUstream new_stream(void);

/* The one kernel that a real GPU has, and its name in a trace. The double runs any. */
#define SPIN "_Z4spiny"
#define SPIN_IN_TRACE "spin(unsigned long long)"

typedef struct {
    unsigned blocks, threads, shared_bytes;
} shape;

void launch_shaped(const char *kernel, shape size, unsigned long long duration_ns, CUstream stream);
void launch(const char *kernel, unsigned long long duration_ns, CUstream stream);
/* Of `count` such kernels, one after another. */
CUgraphExec make_graph(const char *kernel, unsigned long long duration_ns, int count, CUstream stream);
