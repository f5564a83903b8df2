/* There is no GPU here, so the driver's settings are a file that the test writes. */
#include "collectors/sources/cupti/find_libraries.h"
#include "tests/support/unit.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static xp_counter_access access_with(const char *settings) {
    char path[] = "/tmp/xplainer-settings-XXXXXX";
    int fd = mkstemp(path);
    if (fd < 0) abort();
    assert_int_equal(write(fd, settings, strlen(settings)), strlen(settings));
    close(fd);
    xp_counter_access found = xp_cuda_counter_access(path);
    unlink(path);
    return found;
}

static void the_drivers_settings_decide_for_an_ordinary_user(void **state) {
    (void)state;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    assert_int_equal(syscall(SYS_capget, &header, capabilities), 0);
    capabilities[0].effective = capabilities[1].effective = 0;
    assert_int_equal(syscall(SYS_capset, &header, capabilities), 0);

    assert_int_equal(access_with("ModifyDeviceFiles: 0\nRmProfilingAdminOnly: 1\n"), XP_COUNTERS_DENIED);
    assert_int_equal(access_with("ModifyDeviceFiles: 1\nRmProfilingAdminOnly: 0\n"), XP_COUNTERS_ALLOWED);
    assert_int_equal(access_with("ModifyDeviceFiles: 1\n"), XP_COUNTERS_UNKNOWN);
    assert_int_equal(xp_cuda_counter_access("/nonexistent"), XP_COUNTERS_UNKNOWN);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_drivers_settings_decide_for_an_ordinary_user)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
