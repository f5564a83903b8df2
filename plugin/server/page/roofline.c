/* The roofline with its ceilings, which for a CPU are measured when the user asks. */
#include "analysis/device/roofline.h"

#include "base/stopwatch.h"
#include "server/page/page.h"

#include "microbenchmark/cpu_peaks.h"
#include <pthread.h>

/* A measurement takes all cores, so one serves every request, and however often it is asked for, it is seldom made. */
static bool measured_cpu(xp_device *out, bool anew, xp_error *err) {
    enum { FRESH_SECONDS = 10 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static xp_device latest;
    static double made;
    pthread_mutex_lock(&lock);
    bool ok = true;
    *out = latest;
    if ((!latest.name || (anew && xp_seconds() - made > FRESH_SECONDS)) && (ok = xp_measure_cpu(out, err))) {
        latest = *out;
        made = xp_seconds();
    }
    pthread_mutex_unlock(&lock);
    return ok;
}

bool xp_answer_roofline(xp_request *request, xp_error *err) {
    if (!xp_page_open(request, err)) return false;
    const char *measure = xp_parameter(request, "measure");
    const xp_device *device = xp_working_device(request->run, &request->selection);
    bool on_cpu = !device;
    xp_device cpu;
    if (on_cpu && measure) {
        if (!measured_cpu(&cpu, strcmp(measure, "anew") == 0, err)) return false;
        device = &cpu;
    }
    xp_table ops = xp_table_new(xp_roofline.columns), ceilings = xp_table_new(xp_ceilings.columns);
    if (device) xp_add_ceilings(device, &ceilings);
    bool ok = xp_fill_roofline(request->run, &request->selection, device, &ops) && !ceilings.failed;
    if (ok) {
        xp_json_open(&request->body, '{');
        xp_json_member(&request->body, "on_cpu", bool, on_cpu);
        xp_json_key(&request->body, "ops");
        xp_page_write_table(&request->body, &ops);
        xp_json_key(&request->body, "ceilings");
        xp_page_write_table(&request->body, &ceilings);
        xp_buffer_putc(&request->body, '}');
    }
    xp_table_free(&ops);
    xp_table_free(&ceilings);
    return ok || xp_fail_memory(err);
}
