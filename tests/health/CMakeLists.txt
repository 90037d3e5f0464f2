assay_add_suite(health health)

if(NOT ASSAY_NVML_INCLUDE)
  add_test(NAME Health.NvmlDoubleIsBuilt COMMAND sh -c "echo It needs nvml.h; false")
  return()
endif()
add_library(nvml_double MODULE ../doubles/nvml.cpp)
target_include_directories(nvml_double PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(nvml_double SYSTEM PRIVATE "${ASSAY_NVML_INCLUDE}")
set_target_properties(nvml_double PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX ".so.1"
                      LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/nvml")
add_dependencies(health nvml_double)
