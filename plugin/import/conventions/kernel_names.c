#include "import/conventions/kernel_names.h"

#include <ctype.h>

/* Holds for a name, in lower case, that has any of these words, which spaces part. The first rule to hold counts. */
typedef struct {
    uint8_t meaning;
    const char *words;
} rule;

static const rule products[] = {
    /* What only prepares or finishes a product, though it may be named for one. */
    {XP_NO_PRODUCT, "triton_poi_ triton_red_ triton_per_ splitkreduce reducesplitk postgsu cijk_s_ computeoffsets "
                    "computewgrad computebo init_device_workspace _combine dot_do_o convert_dq convertqgrad "
                    "ograddoto nchwtonhwc nhwctonchw winogradforward winogradwgrad generatewinograd "
                    "im2col reduce_wgrad _finalize_matmul elementwise_kernel eigenmetakernel nccl rccl"},
    {XP_PRODUCT_ON_CORES, "_ffma _dfma simt"},
    {XP_PRODUCT_ON_MATRIX_UNITS,
     "nvjet tensorop xmma wmma hmma gmma _imma _umma s884 h884 s1688 h1688 c1688 s16816 h16816 i8816 i16832 cutlass3x "
     "deep_gemm marlin flash_fwd flash_bwd flashattn fmha _sdpa_ attn_fwd attn_bwd bwd_kernel_d triton_tem_ triton_mm "
     "triton_bmm gemm_fusion triton_gemm _xdl mfma _mi16x _mi32x _mi4x conv1x1 dgrad_1x1_stride first_layer_wgrad"},
    {XP_PRODUCT_ON_CORES, "sgemm dgemm cgemm zgemm hgemm scudnn gemv gemmk1 gemmsn dgrad_engine dgrad2d_ wgrad_alg "
                          "wgrad2d_ naive_conv conv_depthwise cijk_"},
    {XP_PRODUCT, "gemm matmul convol conv2d conv3d _conv_ fprop dgrad wgrad attention direct_group"},
    {XP_NO_PRODUCT, NULL},
};

/* The narrowest type comes first, since a name also gives the wider types that it sums in and writes. */
static const rule precisions[] = {
    {XP_FP4, "e2m1 nvf4 mxf4"},
    {XP_FP8, "e4m3 e5m2 fp8_ _f8"},
    {XP_INT8, "i8816 i16832 s8s8 i8i8 int8_"},
    {XP_TF32, "tf32 tfloat32"},
    {XP_BF16, "bf16 bfloat16"},
    {XP_FP16, "f16 fp16 half h884 s884 h1688 h16816 hgemm"},
    {XP_TF32, "tensorop_s1688"},
    {XP_FP64, "dgemm d884 f64f64"},
    {XP_FP32, "f32f32 sgemm scudnn"},
    {XP_PRECISION_UNKNOWN, NULL},
};

static uint8_t meaning_of(xp_text name, const rule *rules) {
    for (; rules->words; rules++)
        for (xp_text words = xp_text_of(rules->words); words.size;) {
            xp_text word = xp_text_cut(&words, ' ');
            if (memmem(name.data, name.size, word.data, word.size)) return rules->meaning;
        }
    return rules->meaning;
}

/* "nvjet_[sm100_]tst_128x256...": the first letter is the inputs' type. */
static xp_precision nvjet_precision(xp_text rest) {
    xp_text_cut(&rest, '_');
    if (xp_text_starts(rest, "sm")) xp_text_cut(&rest, '_');
    switch (rest.size ? *rest.data : 0) {
    case 'h': return XP_FP16;
    case 't': return XP_BF16;
    case 'q':
    case 'r': return XP_FP8;
    default: return XP_PRECISION_UNKNOWN;
    }
}

/* "cijk_ailk_bljk_bbs_...": the types follow the three tensors' layouts. */
static xp_precision tensile_precision(xp_text rest) {
    for (int layout = 0; layout < 3; layout++) xp_text_cut(&rest, '_');
    if (xp_text_starts(rest, "f8") || xp_text_starts(rest, "b8")) return XP_FP8;
    if (xp_text_starts(rest, "s_mx")) return XP_TF32;
    switch (rest.size ? *rest.data : 0) {
    case 'b': return XP_BF16;
    case 'h': return XP_FP16;
    case 's': return XP_FP32;
    case 'd': return XP_FP64;
    case 'i': return XP_INT8;
    default: return XP_PRECISION_UNKNOWN;
    }
}

static void describe(xp_symbol *symbol, xp_buffer *scratch) {
    scratch->size = 0;
    for (const char *at = symbol->name; *at; at++) xp_buffer_putc(scratch, (char)tolower((unsigned char)*at));
    xp_text name = xp_buffer_text(scratch);
    /* A library of embeddings, whose name alone is no sign of a product. */
    for (char *at; name.size && (at = memmem(scratch->data, name.size, "fbgemm", strlen("fbgemm")));) at[2] = '-';
    if ((symbol->product = meaning_of(name, products)) == XP_NO_PRODUCT) return;
    if (xp_text_starts(name, "nvjet_")) symbol->precision = (uint8_t)nvjet_precision(name);
    else if (xp_text_starts(name, "cijk_")) symbol->precision = (uint8_t)tensile_precision(name);
    else symbol->precision = meaning_of(name, precisions);
}

bool xp_describe_kernels(xp_run *run, xp_error *err) {
    xp_map first_of_name = {0};
    xp_buffer scratch = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < run->symbols.count; i++) {
        xp_symbol *symbol = &run->symbols.items[i];
        if (!symbol->is_kernel || symbol->kind != XP_KIND_COMPUTE) continue;
        uint32_t first = xp_map_get(&first_of_name, (uintptr_t)symbol->name);
        if (first == XP_NONE) {
            describe(symbol, &scratch);
            ok = !scratch.failed && xp_map_put(&first_of_name, (uintptr_t)symbol->name, i);
        } else {
            symbol->product = run->symbols.items[first].product;
            symbol->precision = run->symbols.items[first].precision;
        }
    }
    xp_map_free(&first_of_name);
    xp_buffer_free(&scratch);
    return ok || xp_fail_memory(err);
}
