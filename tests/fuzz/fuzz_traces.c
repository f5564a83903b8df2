/* Any bundle of files, through whichever readers take them. Each format has its own seeds. */
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/exercise.h"
#include "tests/support/one_core.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    enum { INPUTS_TO_ONE_SERVED = 8 }; /* serving is the slow part */
    xp_text bundle = {(const char *)bytes, size};
    use_one_core();
    const char *folder = unpack_bundle(bundle);
    exercise_runs(folder);
    if (xp_text_hash(bundle) % INPUTS_TO_ONE_SERVED == 0) exercise_tools(folder);
    return 0;
}
