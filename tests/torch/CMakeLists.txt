# Debian's python3-torch is the PyTorch under test.
set(python /usr/bin/python3)

# One process for all its tests, since importing torch takes a second.
include(../opencl/against_sdk/suite.cmake)
add_executable(torch_test torch_test.cpp)
target_include_directories(torch_test PRIVATE "${PROJECT_SOURCE_DIR}/plugins" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(torch_test PRIVATE against_sdk assay_torch_code GTest::gtest_main)
target_compile_options(torch_test PRIVATE -O0)
set_target_properties(torch_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")
add_test(NAME Torch.AgainstSdk COMMAND env ASSAY_PYTHON=${python} $<TARGET_FILE:torch_test>)

add_test(NAME Conformance.Torch COMMAND env ASSAY_PYTHON=${python} ASSAY_CONFORMANCE_DEVICE=cpu
         ASSAY_CONFORMANCE_ENGINE=torch ASSAY_CONFORMANCE_TYPES=fp64,fp32,int16,int32,c64,c128
         $<TARGET_FILE:conformance> --gtest_filter=-*OddSizeOfTheSweep)
set_tests_properties(Torch.AgainstSdk Conformance.Torch PROPERTIES LABELS torch TIMEOUT 300)

assay_add_test(torch_program program_test.cpp)
target_link_libraries(torch_program PRIVATE assay_test_support)
