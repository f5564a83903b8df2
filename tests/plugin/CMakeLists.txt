xp_add_test(test_lanes SOURCES test_lanes.c LIBRARIES xp_model)
xp_add_test(test_damage SOURCES test_damage.c LIBRARIES xp_formats xp_analysis xp_proto)
xp_add_test(test_vectors SOURCES test_vectors.c LIBRARIES xp_formats)
