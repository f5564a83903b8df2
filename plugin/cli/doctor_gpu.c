/* The driver, CUPTI, and the right to read counters. */
#include "cli/doctor.h"
#include "collectors/sources/cupti/find_libraries.h"

#include <unistd.h>

/* Returns the driver's version, or 0. */
static int check_driver(xp_doctor *doctor) {
    xp_error err;
    int version = xp_cuda_driver_version(&err), major = version / 1000, minor = version % 1000 / 10;
    if (!version) {
        bool has_gpu = access("/dev/nvidiactl", F_OK) == 0 || access(XP_DRIVER_SETTINGS, F_OK) == 0;
        xp_report_finding(doctor, has_gpu || err.code != XP_NOT_FOUND ? XP_PROBLEM : XP_REMARK, "Driver",
                          "If this machine has an NVIDIA GPU, install its driver, or start the container with "
                          "`--gpus all`. Reading traces needs neither.",
                          "No NVIDIA driver can be used (%s).", err.message);
        return 0;
    }
    int count = xp_cuda_device_count(&err);
    if (major < XP_OLDEST_CUDA)
        xp_report_finding(doctor, XP_PROBLEM, "Driver", "Upgrade the driver to release 525 or later.",
                          "It runs CUDA %d.%d, and %d is needed.", major, minor, XP_OLDEST_CUDA);
    else if (!count)
        xp_report_finding(doctor, XP_PROBLEM, "Driver",
                          "Check CUDA_VISIBLE_DEVICES and `nvidia-smi`. After upgrading the driver, reboot.",
                          "It runs CUDA %d.%d, but offers no GPU (%s).", major, minor, err.message);
    else
        xp_report_finding(doctor, XP_FINE, "Driver", NULL, "It runs CUDA %d.%d on %d GPU%s.", major, minor, count,
                          count > 1 ? "s" : "");
    return version;
}

static void check_cupti(xp_doctor *doctor, int driver_version) {
    xp_cupti cupti;
    xp_error err;
    if (xp_open_cupti(&cupti, driver_version, xp_buffer_string(&doctor->python_path), &err)) {
        xp_report_finding(doctor, XP_FINE, "CUPTI", NULL, "%s", cupti.path);
        return;
    }
    xp_report_finding(doctor, driver_version || err.code != XP_NOT_FOUND ? XP_PROBLEM : XP_REMARK, "CUPTI",
                      "Run `pip install nvidia-cuda-cupti` for CUDA 13 or `pip install nvidia-cuda-cupti-cu12` for "
                      "CUDA 12, or set CUDA_HOME to the toolkit.",
                      "Kernels cannot be recorded: %s.", err.message);
}

static void check_counters(xp_doctor *doctor) {
    xp_counter_access access = xp_cuda_counter_access(XP_DRIVER_SETTINGS);
    if (access == XP_COUNTERS_ALLOWED)
        xp_report_finding(doctor, XP_FINE, "Counters", NULL, "This user may read the GPU's hardware counters.");
    else
        xp_report_finding(doctor, XP_REMARK, "Counters",
                          "Put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in a file in /etc/modprobe.d "
                          "and reboot, or run as root, in a container with `--cap-add SYS_ADMIN`.",
                          "%s Recording kernels needs no such right.",
                          access == XP_COUNTERS_DENIED ? "Only administrators may read hardware counters."
                                                       : "The driver does not say who may read hardware counters.");
}

void xp_check_gpu(xp_doctor *doctor) {
    int driver_version = check_driver(doctor);
    if (driver_version && driver_version / 1000 < XP_OLDEST_CUDA) return;
    check_cupti(doctor, driver_version);
    if (driver_version) check_counters(doctor);
}
