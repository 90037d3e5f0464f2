find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

add_library(assay_scratch STATIC support/scratch.cpp)
target_include_directories(assay_scratch PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(assay_scratch PUBLIC assay_internals)
target_compile_options(assay_scratch PRIVATE -O0)

add_library(assay_test_support STATIC support/process.cpp)
target_link_libraries(assay_test_support PUBLIC assay_scratch GTest::gmock)
# A sanitizer is for the product. On the suites' own code it would only lengthen the build.
target_compile_options(assay_test_support PRIVATE -O0 PUBLIC -fno-sanitize=all)
target_compile_definitions(assay_test_support PUBLIC
  ASSAY_PROGRAM="$<TARGET_FILE:assay_program>" ASSAY_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}"
  ASSAY_TEST_DIRECTORY="${ASSAY_TEST_DIRECTORY}" ASSAY_SANITIZED=$<CONFIG:Sanitize>)
add_dependencies(assay_test_support assay_program)

# assay_add_suite(NAME FOLDER) makes one test program, compiled as one unit, of a folder's files.
function(assay_add_suite name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp")
  assay_add_test(${name} ${sources})
  target_link_libraries(${name} PRIVATE assay_test_support ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# These two use only the public API, through libassay.
assay_add_test(conformance conformance/conformance_test.cpp)
assay_add_test(library install/library_test.cpp)
foreach(name conformance library)
  target_link_libraries(${name} PRIVATE assay)
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  add_dependencies(${name} assay_program)
endforeach()

assay_add_suite(reports reports assay_cli)
assay_add_suite(project project assay_cli)
assay_add_suite(unit unit assay_cli "${RAPIDCHECK_LIBRARY}")
target_include_directories(unit SYSTEM PRIVATE "${RAPIDCHECK_INCLUDE_DIR}")
assay_add_suite(cli cli)
assay_add_suite(health health)
add_subdirectory(example_check)
add_subdirectory(fuzz)

# assay_add_double(NAME FILE SOURCE) builds testing/FILE.so for the tests of the command line.
function(assay_add_double name file source)
  add_library(${name} MODULE doubles/${source})
  target_link_libraries(${name} PRIVATE assay_sdk ${CMAKE_DL_LIBS})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME stem)
  set_target_properties(${name} PROPERTIES PREFIX "" OUTPUT_NAME ${stem} SUFFIX ".so"
                        LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/${folder}")
  target_compile_definitions(${name} PRIVATE ${ARGN})
  add_dependencies(cli ${name})
endfunction()

assay_add_double(faulty_cpu faulty/cpu faulty_cpu.cpp REAL_PLUGIN="${ASSAY_PLUGIN_DIRECTORY}/cpu.so")
assay_add_double(bad_memory bad-memory/cpu bad_memory.cpp REAL_PLUGIN="${ASSAY_PLUGIN_DIRECTORY}/cpu.so")
assay_add_double(slow_blas slow-blas plain_blas.cpp WRONG=false)
assay_add_double(subtle_blas subtle-blas subtle_blas.cpp)
assay_add_double(troubled_blas troubled-blas troubled_blas.cpp)
assay_add_double(wrong_blas wrong-blas plain_blas.cpp WRONG=true)

add_test(NAME Campaign.MemoryFaults COMMAND /usr/bin/python3 -B
         "${PROJECT_SOURCE_DIR}/bench/memory_faults.py" --build "${PROJECT_BINARY_DIR}" --trials 10)
set_tests_properties(Campaign.MemoryFaults PROPERTIES LABELS campaign TIMEOUT 300)

add_executable(gemm_faults ../bench/gemm_faults.cpp)
target_link_libraries(gemm_faults PRIVATE assay_internals)
target_compile_options(gemm_faults PRIVATE -O1 -fno-sanitize=all)
set_target_properties(gemm_faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")
add_test(NAME Campaign.GemmFaults COMMAND gemm_faults "${ASSAY_PLUGIN_DIRECTORY}/cpu.so" 300 15)
add_test(NAME Campaign.FalseAlarms COMMAND /usr/bin/python3 -B
         "${PROJECT_SOURCE_DIR}/bench/false_alarms.py" --assay $<TARGET_FILE:assay_program>
         --products 1 -- "--device cpu --engine all")
set_tests_properties(Campaign.GemmFaults Campaign.FalseAlarms PROPERTIES LABELS campaign TIMEOUT 300)

# The examples are built here only so that the warnings and the linter cover them.
add_library(examples OBJECT ../examples/program/main.cpp ../examples/plugin/plain.cpp)
target_link_libraries(examples PRIVATE assay_sdk)
target_compile_options(examples PRIVATE -O0)

if(NOT ASSAY_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  foreach(case examples exports packages portable python search_paths)
    add_test(NAME Installed.${case}
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install/installed_test.sh" "${PROJECT_BINARY_DIR}" ${case})
    # Installing writes its manifest into the build folder.
    set_tests_properties(Installed.${case} PROPERTIES LABELS install TIMEOUT 600 RESOURCE_LOCK manifest)
  endforeach()

  add_executable(load_library install/load_library.cpp)
  target_link_libraries(load_library PRIVATE assay_sdk ${CMAKE_DL_LIBS})
  target_include_directories(load_library PRIVATE "${PROJECT_SOURCE_DIR}/plugins")
  target_compile_options(load_library PRIVATE -O0)
  set_target_properties(load_library PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")
  foreach(case Choice Toolkit Loading)
    add_test(NAME FindingCuda.${case}
             COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/install/test_finding_cuda.py" ${case})
    set_tests_properties(FindingCuda.${case} PROPERTIES LABELS install TIMEOUT 300 ENVIRONMENT
      "LOAD_LIBRARY=$<TARGET_FILE:load_library>;CMAKE=${CMAKE_COMMAND};CC=${CMAKE_C_COMPILER}")
  endforeach()
endif()
