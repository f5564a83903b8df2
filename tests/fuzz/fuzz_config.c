/* Any config file, through to the collector's options. */
#include "collectors/session/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char path[32];
    int fd = memfd_create("config", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (write(fd, bytes, size) != (ssize_t)size || setenv("XPLAINER_CONFIG", path, 1)) abort(); // NOLINT(*-mt-unsafe)
    xp_options options;
    xp_error err = {0};
    if (!xp_options_read(&options, NULL, &err) && !*err.message) abort();
    xp_options_free(&options);
    close(fd);
    return 0;
}
