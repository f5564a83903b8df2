#include "analysis/device/roofline.h"
#include "cli/run_and_output.h"
#include "microbenchmark/cpu_peaks.h"

static bool answer_roofline(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    (void)arguments;
    if (xp_working_device(answer->run, &answer->selection))
        return xp_fail(err, XP_INVALID, "%s ran on a device, not on a CPU; see `xplainer report PATH roofline`",
                       answer->run_name);
    xp_device cpu;
    if (!xp_measure_cpu(&cpu, err)) return false;
    xp_print_message("the peaks were measured on this machine; they hold for the run only if it ran on one like it");
    xp_table table = xp_table_new(xp_roofline.columns);
    bool ok = (xp_fill_roofline(answer->run, &answer->selection, &cpu, &table) || xp_fail_memory(err)) &&
              xp_answer_rows(answer, &table, err);
    xp_table_free(&table);
    return ok;
}

static bool answer_ceilings(xp_answer *answer, const xp_arguments *arguments, xp_error *err) {
    (void)arguments;
    xp_device cpu;
    if (!xp_measure_cpu(&cpu, err)) return false;
    xp_table table = xp_table_new(xp_ceilings.columns);
    xp_add_ceilings(&cpu, &table);
    bool ok = table.failed ? xp_fail_memory(err) : xp_answer_rows(answer, &table, err);
    xp_table_free(&table);
    return ok;
}

static bool run_measure(const xp_arguments *arguments, xp_error *err) {
    return arguments->operands[0] ? xp_with_run(arguments, answer_roofline, err)
                                  : xp_without_run(arguments, answer_ceilings, err);
}

const xp_command xp_measure_command = {
    .name = "measure",
    .usage = "[PATH]",
    .help = "Measure this CPU's peaks; with PATH, hold a run's ops against them",
    .examples = "  xplainer measure\n  xplainer measure logs --steps 3-7\n",
    .min_operands = 0,
    .max_operands = 1,
    .flags = (const xp_flag[]){XP_ANSWER_FLAGS, {0}},
    .run = run_measure,
};
