/* Any path and parameters, on the runs in $XPLAINER_FUZZ_LOGDIR. */
#include "tests/fuzz/client.h"
#include "tests/fuzz/exercise.h"
#include "tests/support/one_core.h"

#include <stdlib.h>

static client *server;

static void stop(void) { client_stop(server); }

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!server) {
        use_one_core();
        server = client_start(getenv("XPLAINER_FUZZ_LOGDIR")); // NOLINT(concurrency-mt-unsafe)
        if (atexit(stop)) abort();
    }
    /* The roofline's `measure` would time this machine. */
    if (memmem(bytes, size, "roofline", strlen("roofline")) && memmem(bytes, size, "measure", strlen("measure")))
        return 0;
    client_get(server, (xp_text){(const char *)bytes, size});
    return 0;
}
