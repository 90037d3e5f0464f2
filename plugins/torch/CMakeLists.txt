# Embedded while configuring, so that a linter finds the header before anything is built.
file(READ server.py server)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS server.py)
configure_file(server.hpp.in embedded/server.hpp @ONLY)

add_library(assay_torch_code STATIC
  bytes.cpp device.cpp python.cpp requests.cpp staging.cpp support.cpp)
target_include_directories(assay_torch_code SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
target_link_libraries(assay_torch_code PUBLIC assay_sdk Threads::Threads)
set_target_properties(assay_torch_code PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

assay_add_plugin(torch plugin.cpp)
target_link_libraries(assay_torch PRIVATE assay_torch_code)

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/torch ${PROJECT_BINARY_DIR}/tests/torch)
endif()
