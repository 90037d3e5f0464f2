assay_add_suite(cluster cluster)

# For bench/cluster.py.
add_executable(simulate_ranks simulation/main.cpp)
target_link_libraries(simulate_ranks PRIVATE assay_internals)
target_compile_options(simulate_ranks PRIVATE -O1 -fno-sanitize=all)
set_target_properties(simulate_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")

# What `placement` runs in place of a user's program and BLAS. bench/watching.py uses the first too.
add_executable(spin programs/spin.cpp)
target_link_libraries(spin PRIVATE OpenMP::OpenMP_CXX Threads::Threads)
add_library(pthread-blas MODULE programs/pthread_blas.cpp)
target_link_libraries(pthread-blas PRIVATE Threads::Threads)
foreach(name spin pthread-blas)
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET default
    RUNTIME_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}" LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")
  add_dependencies(cluster ${name})
endforeach()
