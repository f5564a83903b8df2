add_executable(chosen_order $<TARGET_OBJECTS:xplainer> chosen_order.c)
target_link_libraries(chosen_order PRIVATE xp_query xp_server xp_collector)
set_target_properties(chosen_order PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
