# Each file of kernels/ alone is built for its instruction set; catalog.cpp picks one at run time.
set(kernels baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND kernels avx2 avx_vnni avx512 avx512_vnni avx512_bf16 amx)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx_vnni_flags ${avx2_flags} -mavxvnni)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set(avx512_vnni_flags ${avx512_flags} -mavx512vnni)
  set(avx512_bf16_flags ${avx512_flags} -mavx512bf16)
  set(amx_flags ${avx512_flags} -mamx-tile -mamx-int8 -mamx-bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND kernels neon neon_dot neon_bf16)
  set(neon_dot_flags -march=armv8.2-a+dotprod)
  set(neon_bf16_flags -march=armv8.2-a+bf16)
endif()

add_library(assay_cpu_gemm_kernels OBJECT)
set_target_properties(assay_cpu_gemm_kernels PROPERTIES UNITY_BUILD OFF)
foreach(kernel IN LISTS kernels)
  target_sources(assay_cpu_gemm_kernels PRIVATE kernels/${kernel}.cpp)
  set_source_files_properties(kernels/${kernel}.cpp PROPERTIES COMPILE_OPTIONS "${${kernel}_flags}")
endforeach()
target_link_libraries(assay_cpu_gemm_kernels PRIVATE assay_sdk)
target_compile_options(assay_cpu_gemm_kernels PRIVATE $<$<CONFIG:Release>:-O3>)
# Skylake decodes a jump that touches a 32-byte boundary anew each time, which can cost a loop 10%.
include(CheckCXXCompilerFlag)
set(aligned_jumps -mbranches-within-32B-boundaries)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(aligned_jumps -Wa,${aligned_jumps})
endif()
check_cxx_compiler_flag(${aligned_jumps} ASSAY_ALIGNS_JUMPS)
if(ASSAY_ALIGNS_JUMPS)
  target_compile_options(assay_cpu_gemm_kernels PRIVATE ${aligned_jumps})
endif()

add_library(assay_cpu_gemm_driver OBJECT
  blas.cpp catalog.cpp ceiling.cpp driver.cpp engines.cpp few_rows.cpp library.cpp native.cpp
  onednn.cpp plan.cpp kernels/transpose.cpp)
set_source_files_properties(kernels/transpose.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
target_link_libraries(assay_cpu_gemm_driver PRIVATE assay_cpu_machine)
target_compile_definitions(assay_cpu_gemm_driver PRIVATE
  ASSAY_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")

add_library(assay_cpu_gemm STATIC
  $<TARGET_OBJECTS:assay_cpu_gemm_driver> $<TARGET_OBJECTS:assay_cpu_gemm_kernels>)
target_link_libraries(assay_cpu_gemm PUBLIC assay_cpu_machine ${CMAKE_DL_LIBS})

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/cpu_gemm ${PROJECT_BINARY_DIR}/tests/cpu_gemm)
endif()
