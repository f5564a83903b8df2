#include "cli/doctor.h"

#include "bridge/python_helper.h"
#include "cli/command.h"
#include "render/render.h"
#include "secrets/filter.h"

#include <stdio.h>
#include <unistd.h>

static const char *const finding_names[] = {[XP_FINE] = "ok", [XP_REMARK] = "note", [XP_PROBLEM] = "problem"};
static const xp_style finding_styles[] = {[XP_FINE] = XP_GREEN, [XP_REMARK] = XP_YELLOW, [XP_PROBLEM] = XP_RED};

void xp_report_finding(xp_doctor *doctor, xp_check_result finding, const char *topic, const char *fix,
                       const char *format, ...) {
    xp_buffer text = {0}, room = {0}, line = {0};
    va_list args;
    va_start(args, format);
    xp_buffer_vprintf(&text, format, args);
    va_end(args);
    xp_terminal terminal = xp_terminal_at(STDOUT_FILENO);
    xp_buffer_printf(&line, "%s%-9s%s%-13s", xp_style_code(terminal, finding_styles[finding]), finding_names[finding],
                     xp_style_code(terminal, XP_UNSTYLED), topic);
    xp_render_plain(&line, xp_without_secrets(xp_buffer_string(&text), &room));
    xp_buffer_free(&room);
    if (fix && *fix) {
        xp_buffer_printf(&line, "\n%22sFix: ", "");
        xp_render_plain(&line, fix);
    }
    puts(text.failed || line.failed ? "out of memory" : xp_buffer_string(&line));
    fflush(stdout);
    doctor->problems += finding == XP_PROBLEM;
    xp_buffer_free(&text);
    xp_buffer_free(&line);
}

static void report_from_python(xp_doctor *doctor, const cJSON *found) {
    for (xp_check_result result = XP_FINE; result <= XP_PROBLEM; result++)
        if (strcmp(xp_member_string(found, "kind"), finding_names[result]) == 0)
            xp_report_finding(doctor, result, xp_member_string(found, "topic"), xp_member_string(found, "fix"), "%s",
                              xp_member_string(found, "text"));
}

static void check_python(xp_doctor *doctor) {
    xp_error err;
    cJSON *result = xp_helper_run(&(xp_helper){"xplainer._doctor", "", .is_quiet = true}, xp_document_new(), &err);
    const cJSON *findings = cJSON_GetObjectItem(result, "findings"), *found;
    bool ran = result;
    xp_buffer_puts(&doctor->python_path, xp_member_string(result, "path"));
    cJSON_ArrayForEach(found, findings) report_from_python(doctor, found);
    cJSON_Delete(result);
    if (!ran && err.code == XP_NOT_FOUND)
        xp_report_finding(doctor, XP_REMARK, "Python",
                          "Install the package with pip, in the virtual environment that has TensorBoard.",
                          "No Python with the xplainer package is beside this program, so TensorBoard and the hooks "
                          "were not checked.");
    else if (!ran) xp_report_finding(doctor, XP_PROBLEM, "Python", "Install the package again.", "%s", err.message);
}

static bool run_doctor(const xp_arguments *arguments, xp_error *err) {
    (void)err;
    xp_doctor doctor = {0};
    if (arguments->operands[0]) xp_check_logdir(&doctor, arguments->operands[0]);
    check_python(&doctor);
    xp_check_gpu(&doctor);
    if (doctor.problems) printf("\n%d problem%s found.\n", doctor.problems, doctor.problems > 1 ? "s" : "");
    else puts("\nNo problem found.");
    xp_buffer_free(&doctor.python_path);
    return true;
}

const xp_command xp_doctor_command = {
    .name = "doctor",
    .usage = "[LOGDIR]",
    .help = "Check what commonly goes wrong, and print the fix for each",
    .examples = "  xplainer doctor\n  xplainer doctor logs\n",
    .max_operands = 1,
    .flags = (const xp_flag[]){{0}},
    .run = run_doctor,
};
