set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(annotated annotated.c)
target_link_libraries(annotated PRIVATE deps::nvidia Threads::Threads ${CMAKE_DL_LIBS})
