/* This machine's peaks: multiply-adds in its widest vectors, and the bandwidth of its cores' caches and of memory. */
#include "microbenchmark/cpu_peaks.h"
#include "base/parallel.h"
#include "base/stopwatch.h"

#include <unistd.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Enough sums in flight to hide the latency of a multiply-add, and few enough to stay in sixteen registers. */
#define EACH_SUM(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11)
enum { SUMS = 12, TURNS = 1 << 15 };

typedef struct {
    char *bytes;
    size_t size;
} area;

/* Does a little work, and returns how much: FLOPs or bytes. */
typedef double burst(area memory);

/* Volatile, so that the compiler can neither work the sums out nor drop them. */
static const volatile float factor = 0.5F;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and attributes
#define START(n) vector sum##n = (vector){0} + (factor + n);
#define STEP(n) sum##n = MULTIPLY_ADD(sum##n, scale, scale);
#define KEEP(n) kept = sum##n;
#define DEFINE_BURST(name, attributes, scalar, width)                                                                  \
    attributes static double name(area memory) {                                                                       \
        (void)memory;                                                                                                  \
        typedef scalar vector __attribute__((vector_size(width)));                                                     \
        vector scale = (vector){0} + factor;                                                                           \
        EACH_SUM(START)                                                                                                \
        for (int turn = 0; turn < TURNS; turn++) {                                                                     \
            EACH_SUM(STEP)                                                                                             \
        }                                                                                                              \
        volatile vector kept __attribute__((unused));                                                                  \
        EACH_SUM(KEEP)                                                                                                 \
        return 2.0 * SUMS * TURNS * (width) / sizeof(scalar);                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* The compiler fuses this where the baseline has the instruction, as on Arm. */
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
DEFINE_BURST(single_128, , float, 16)
DEFINE_BURST(double_128, , double, 16)
#undef MULTIPLY_ADD

#ifdef __x86_64__
#define MULTIPLY_ADD _mm256_fmadd_ps
DEFINE_BURST(single_256, __attribute__((target("avx,fma"))), float, 32)
#undef MULTIPLY_ADD
#define MULTIPLY_ADD _mm256_fmadd_pd
DEFINE_BURST(double_256, __attribute__((target("avx,fma"))), double, 32)
#undef MULTIPLY_ADD
#define MULTIPLY_ADD _mm512_fmadd_ps
DEFINE_BURST(single_512, __attribute__((target("avx512f"))), float, 64)
#undef MULTIPLY_ADD
#define MULTIPLY_ADD _mm512_fmadd_pd
DEFINE_BURST(double_512, __attribute__((target("avx512f"))), double, 64)
#undef MULTIPLY_ADD
#endif

static burst *widest(xp_precision precision) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return precision == XP_FP32 ? single_512 : double_512;
    if (__builtin_cpu_supports("fma")) return precision == XP_FP32 ? single_256 : double_256;
#endif
    return precision == XP_FP32 ? single_128 : double_128;
}

/* The C library's routines are tuned for each processor. No byte of the area is zero. */
static double read_all(area memory) { return memchr(memory.bytes, 0, memory.size) ? 0 : (double)memory.size; }

static double copy_half(area memory) {
    memcpy(memory.bytes, memory.bytes + memory.size / 2, memory.size / 2);
    return (double)memory.size;
}

typedef struct {
    burst *work;
    area areas[XP_MAX_WORKERS];
    size_t size; /* of the part of each area that is used */
    double deadline, done[XP_MAX_WORKERS];
} trial;

static bool prepare(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker;
    trial *self = context;
    char *bytes = xp_column_alloc(self->size, 1);
    if (bytes) self->areas[index] = (area){memset(bytes, 1, self->size), self->size};
    return bytes || xp_fail_memory(err);
}

static bool work_until_deadline(void *context, size_t index, unsigned worker, xp_error *err) {
    (void)worker, (void)err;
    trial *self = context;
    double done = 0;
    do done += self->work((area){self->areas[index].bytes, self->size});
    while (xp_seconds() < self->deadline);
    self->done[index] = done;
    return true;
}

/* The best of a few short rounds, since other programs can only slow one down. */
static double best_rate(trial *self, burst *work, size_t size) {
    enum { ROUNDS = 5 };
    double best = 0;
    self->work = work;
    self->size = size;
    for (int round = 0; round < ROUNDS; round++) {
        double start = xp_seconds(), done = 0;
        xp_error unused;
        self->deadline = start + 0.03;
        xp_parallel(xp_worker_count(), work_until_deadline, self, &unused);
        for (unsigned i = 0; i < xp_worker_count(); i++) done += self->done[i];
        best = fmax(best, done / (xp_seconds() - start));
    }
    return best;
}

static size_t cache_bytes(int level, size_t usual) { return sysconf(level) > 0 ? (size_t)sysconf(level) : usual; }

bool xp_measure_cpu(xp_device *out, xp_error *err) {
    static const char source[] = "measured on the machine that runs xplainer";
    const size_t mebibyte = (size_t)1 << 20;
    size_t beyond_caches = XP_MIN(XP_MAX(4 * cache_bytes(_SC_LEVEL3_CACHE_SIZE, 0), 256 * mebibyte), 1024 * mebibyte);
    size_t large = beyond_caches / xp_worker_count(),
           small = XP_MIN(cache_bytes(_SC_LEVEL2_CACHE_SIZE, mebibyte / 2) / 4, large);
    trial self = {.size = large};
    *out = (xp_device){
        .name = "this machine's CPU", .flops_source = source, .memory_source = source, .on_chip_source = source};
    bool ok = xp_parallel(xp_worker_count(), prepare, &self, err);
    if (ok) {
        out->peak_flops = out->peak_flops_in[XP_FP32] = best_rate(&self, widest(XP_FP32), 0);
        out->peak_flops_in[XP_FP64] = best_rate(&self, widest(XP_FP64), 0);
        out->peak_on_chip[XP_CORE_READS] = best_rate(&self, read_all, small);
        double reading = best_rate(&self, read_all, large);
        out->peak_memory = fmax(reading, best_rate(&self, copy_half, large));
    }
    for (size_t i = 0; i < XP_MAX_WORKERS; i++) free(self.areas[i].bytes);
    return ok;
}
