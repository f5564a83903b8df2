/* The JSON scanner's vector instructions, against its portable path. */
#include "codec/json/bytes.h"
#include "tests/support/unit.h"

static void both_give_every_mask(void **state) {
    (void)state;
    for (uint32_t mask = 0; mask <= UINT16_MAX; mask++) {
        json_block found;
        for (size_t i = 0; i < sizeof found; i++) found[i] = mask >> i & 1 ? -1 : 0;
        assert_int_equal(json_bits(found), mask);
        assert_int_equal(json_bits_portably(found), mask);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_give_every_mask)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
