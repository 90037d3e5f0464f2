# The x86 kernels that few machines can all run, built once more against a model of their
# instructions. Optimising them would take longer than the tests do.
add_library(cpu_gemm_model OBJECT)
foreach(kernel avx_vnni avx512 avx512_vnni avx512_bf16 amx)
  target_sources(cpu_gemm_model PRIVATE "${PROJECT_SOURCE_DIR}/plugins/cpu/gemm/kernels/${kernel}.cpp")
endforeach()
foreach(path AvxVnni Avx512 Avx512Vnni Avx512Bf16 Amx)
  target_compile_definitions(cpu_gemm_model PRIVATE k${path}Kernels=k${path}Model)
endforeach()
target_include_directories(cpu_gemm_model BEFORE PRIVATE model)
target_compile_options(cpu_gemm_model PRIVATE -O0 -Wno-psabi)
target_link_libraries(cpu_gemm_model PRIVATE assay_sdk)
set_target_properties(cpu_gemm_model PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

add_library(cpu_gemm_reference OBJECT reference.cpp model/instructions.cpp)
target_compile_options(cpu_gemm_reference PRIVATE -Wno-psabi)
target_include_directories(cpu_gemm_reference PRIVATE "${PROJECT_SOURCE_DIR}/plugins")
target_link_libraries(cpu_gemm_reference PRIVATE assay_sdk)

assay_add_test(cpu_gemm
  ceiling_test.cpp driver_test.cpp engines_test.cpp few_rows_test.cpp kernels_test.cpp plan_test.cpp)
target_link_libraries(cpu_gemm PRIVATE assay_cpu_gemm cpu_gemm_model cpu_gemm_reference)

# add_double(NAME SOURCE DEFINITIONS...) gives the tests the library's path as ASSAY_<NAME>.
function(add_double name source)
  add_library(cpu_gemm_${name} MODULE ${source})
  target_compile_definitions(cpu_gemm_${name} PRIVATE ${ARGN})
  set_target_properties(cpu_gemm_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/cpu_gemm_doubles")
  string(TOUPPER ${name} macro)
  target_compile_definitions(cpu_gemm PRIVATE ASSAY_${macro}="$<TARGET_FILE:cpu_gemm_${name}>")
  add_dependencies(cpu_gemm cpu_gemm_${name})
endfunction()

add_double(blas_32 blas_double.c INTEGER=int32_t SUFFIX=)
add_double(blas_64 blas_double.c INTEGER=int64_t SUFFIX=)
add_double(blas_64_marked blas_double.c INTEGER=int64_t SUFFIX=64_)
add_double(no_blas no_blas.c)

add_test(NAME Kernels.ShareNoCodeWithOtherPaths
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:assay_cpu_gemm_kernels>"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/linkage.cmake)
set_tests_properties(Kernels.ShareNoCodeWithOtherPaths PROPERTIES LABELS cpu_gemm)

# Benchmarks, which no test runs.
if(NOT ASSAY_SANITIZE)
  add_executable(gemm_race "${PROJECT_SOURCE_DIR}/bench/gemm_race.cpp")
  target_link_libraries(gemm_race PRIVATE assay_cpu_gemm assay_cpu_stream fmt::fmt)
  add_library(native_turns MODULE "${PROJECT_SOURCE_DIR}/bench/native_turns.cpp")
  target_link_libraries(native_turns PRIVATE assay_cpu_gemm)
  set_target_properties(gemm_race native_turns PROPERTIES PREFIX ""
    RUNTIME_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}" LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")
endif()
