xp_add_test(test_base SOURCES test_base.c LIBRARIES xp_base m)
xp_add_test(test_cuda SOURCES test_cuda.c LIBRARIES xp_collector)
