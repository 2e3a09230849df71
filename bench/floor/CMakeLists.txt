# The floor of CPU time: record.c notes the agent's driver calls, and replay.c makes them again with nothing around them.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)
include_directories(${PROJECT_SOURCE_DIR}/src)
link_libraries(${CMAKE_DL_LIBS})

add_library(bench_record MODULE record.c trace.c)
add_executable(bench_replay replay.c trace.c)
set_target_properties(bench_record PROPERTIES OUTPUT_NAME record PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
set_target_properties(bench_replay PROPERTIES OUTPUT_NAME replay RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
