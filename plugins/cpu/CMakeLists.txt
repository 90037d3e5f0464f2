set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Each target is one unit, but for the files that are built for an instruction set.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(ASSAY_SANITIZE)
  # The tests spend their time here. A guarded stack would keep a tile's sums out of the registers.
  add_compile_options(-O2 $<$<CXX_COMPILER_ID:GNU>:--param=asan-stack=0>)
endif()

# What all work on the CPU stands on: instruction sets, threads, memory and sensors.
add_library(assay_cpu_machine STATIC
  affinity.cpp features.cpp isa.cpp pages.cpp sensors.cpp team.cpp thread_layout.cpp topology.cpp)
target_include_directories(assay_cpu_machine PUBLIC "${PROJECT_SOURCE_DIR}/plugins")
target_include_directories(assay_cpu_machine SYSTEM PUBLIC "${HWLOC_INCLUDE_DIR}")
target_link_libraries(assay_cpu_machine PUBLIC assay_sdk OpenMP::OpenMP_CXX "${HWLOC_LIBRARY}"
                                        PRIVATE CpuFeatures::cpu_features)

add_subdirectory(gemm)
add_subdirectory(stream)

add_library(assay_cpu_device STATIC cycle_probe.cpp device.cpp)
# Vectorises the loops that generate and audit data.
target_compile_options(assay_cpu_device PRIVATE $<$<CONFIG:Release>:-O3>)
target_link_libraries(assay_cpu_device PUBLIC assay_cpu_gemm assay_cpu_stream assay_cpu_machine)

assay_add_plugin(cpu plugin.cpp)
target_link_libraries(assay_cpu PRIVATE assay_cpu_device)
# OpenMP's idle threads outlive the device, and would crash if their library were unloaded.
target_link_options(assay_cpu PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/cpu ${PROJECT_BINARY_DIR}/tests/cpu)
endif()
