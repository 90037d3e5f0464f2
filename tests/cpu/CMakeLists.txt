assay_add_test(cpu_test machine_test.cpp data_test.cpp stream_test.cpp autotune_test.cpp
               march_test.cpp)
target_link_libraries(cpu_test PRIVATE assay_cpu_device)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
target_include_directories(cpu_test SYSTEM PRIVATE "${RANDOM123_INCLUDE_DIR}")

add_subdirectory(../abi ${PROJECT_BINARY_DIR}/tests/abi)

# A function that two instruction paths both define may be taken from the one that the CPU lacks.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_test(NAME Streams.WidePathsDefineNothingThatOthersShare
           COMMAND sh -c "nm -A \"$0\" | grep -E 'avx(2|512).cpp.o:.* [TW] '"
                   $<TARGET_FILE:assay_cpu_stream>)
  set_tests_properties(Streams.WidePathsDefineNothingThatOthersShare PROPERTIES LABELS cpu_test
    PASS_REGULAR_EXPRESSION "avx512_kernel" FAIL_REGULAR_EXPRESSION " W ")
endif()
