# One source, built as cuda.so and as hip.so, each where its toolchain is found.
#
# Only kernels/device.cu needs a vendor's compiler. It is called directly, because CMake's own CUDA
# and HIP languages need a newer CMake for C++20 than many clusters have.

# assay_gpu_objects(NAME SOURCES...) makes objects that several modules link.
function(assay_gpu_objects name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PUBLIC assay_sdk Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON)
endfunction()

# assay_gpu_kernels(OBJECT COMMAND...) compiles the kernels with the given compiler and flags.
function(assay_gpu_kernels object)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/kernels/device.cu")
  add_custom_command(OUTPUT ${object}
    COMMAND ${ARGN} -std=c++20 -O3 -DNDEBUG "-I${PROJECT_SOURCE_DIR}/include"
            -MD -MF "${CMAKE_CURRENT_BINARY_DIR}/${object}.d"
            -c "${source}" -o "${CMAKE_CURRENT_BINARY_DIR}/${object}"
    DEPENDS "${source}" DEPFILE "${CMAKE_CURRENT_BINARY_DIR}/${object}.d" VERBATIM)
endfunction()

assay_gpu_objects(assay_gpu_common
  ceiling.cpp checker.cpp gemm.cpp job.cpp model.cpp permute.cpp plugin.cpp queue.cpp rotation.cpp
  vectors.cpp)
assay_gpu_objects(assay_gpu_sysfs hip/sysfs.cpp)

include(cuda/Cuda.cmake)
include(hip/Hip.cmake)

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/gpu ${PROJECT_BINARY_DIR}/tests/gpu)
endif()
