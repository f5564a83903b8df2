/* perf_counters and utilization_viewer */
#include "model/hardware.h"
#include "server/xprof/xprof.h"

#include <inttypes.h>
#include <stdio.h>

static xp_value chip_number(const xp_run *run, xp_counter_sample sample, int64_t preferred) {
    if (preferred == XP_UNKNOWN) preferred = sample.chip_on_host;
    return xp_integer(preferred == XP_UNKNOWN ? run->devices.items[sample.track->device].number : preferred);
}

static void write_reading(xp_request *request, const xp_run *run, const xp_reading *reading) {
    const xp_track *track = reading->sample.track;
    char hex[sizeof "0x" + 16];
    snprintf(hex, sizeof hex, "0x%" PRIx64, reading->bits);
    const xp_value cells[] = {xp_string(run->hosts.items[track->host].name),
                              chip_number(run, reading->sample, reading->sample.chip),
                              xp_string(track->name),
                              xp_integer(track->number),
                              xp_string(reading->name),
                              xp_real(reading->value),
                              xp_string(reading->description ? reading->description : ""),
                              xp_string(reading->set ? reading->set : "")};
    xp_datatable_formatted(request, cells, XP_COUNT(cells), 5, hex);
}

bool xp_xprof_perf_counters(xp_request *request, xp_error *err) {
    static const xp_column columns[] = {{"Host", XP_TEXT, "Host"},
                                        {"Chip", XP_INTEGER, "Chip"},
                                        {"Kernel", XP_TEXT, "Kernel"},
                                        {"Sample", XP_INTEGER, "Sample"},
                                        {"Counter", XP_TEXT, "Counter"},
                                        {"Value", XP_REAL, "Value (Hex)"},
                                        {"Description", XP_TEXT, "Description"},
                                        {"Set", XP_TEXT, "Set"},
                                        {0}};
    bool shows_zeros = !xp_parameter(request, "show_zeros") || xp_xprof_flag(request, "show_zeros");
    xp_readings all;
    bool ok = xp_read_readings(request->run, &all, err);
    xp_datatable_open(request, columns);
    for (size_t i = 0; i < all.readings.count; i++) {
        const xp_reading *reading = &all.readings.items[i];
        if (xp_selects_track(&request->selection, reading->sample.track) && (shows_zeros || reading->value != 0))
            write_reading(request, request->run, reading);
    }
    xp_buffer_puts(&request->body, "]}");
    xp_readings_free(&all);
    return ok;
}

bool xp_xprof_utilization(xp_request *request, xp_error *err) {
    static const xp_column columns[] = {
        {"host", XP_INTEGER, "Host"}, {"device", XP_INTEGER, "Device"}, {"sample", XP_INTEGER, "Sample"},
        {"node", XP_INTEGER, "Node"}, {"name", XP_TEXT, "Name"},        {"achieved", XP_REAL, "Achieved"},
        {"peak", XP_REAL, "Peak"},    {"unit", XP_TEXT, "Unit"},        {0}};
    xp_readings all;
    bool ok = xp_read_readings(request->run, &all, err);
    xp_datatable_open(request, columns);
    for (size_t i = 0; i < all.loads.count; i++) {
        const xp_unit_load *load = &all.loads.items[i];
        if (!xp_selects_track(&request->selection, load->sample.track)) continue;
        bool names_its_core = strcmp(load->name, "HBM Rd+Wr") == 0;
        char name[64];
        snprintf(name, sizeof name, "%s - core %d", load->name, load->core);
        xp_datatable_row(request, xp_integer(0), chip_number(request->run, load->sample, XP_UNKNOWN),
                         xp_integer(load->sample.track->number), xp_integer(names_its_core ? 0 : load->core),
                         xp_string(names_its_core ? name : load->name), xp_real(load->achieved), xp_real(load->peak),
                         xp_string(load->measure));
    }
    xp_buffer_puts(&request->body, "]}");
    xp_readings_free(&all);
    return ok;
}
