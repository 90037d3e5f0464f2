if(NOT TARGET assay_link_stand_in)
  return()
endif()

# The module's real source on a double of the runtime and NCCL, beside the CUDA stand-in.
assay_add_nccl(assay_nccl_stand_in cuda "${ASSAY_TEST_DIRECTORY}/stand-in" /nonexistent/none)
target_sources(assay_nccl_stand_in PRIVATE double.cpp)
target_include_directories(assay_nccl_stand_in SYSTEM PRIVATE "${ASSAY_CUDA_INCLUDE}" "${ASSAY_NCCL_INCLUDE}")
target_link_options(assay_nccl_stand_in PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=dlerror)

add_library(other_host MODULE other_host.cpp)
target_compile_options(other_host PRIVATE -fno-sanitize=all)
target_link_options(other_host PRIVATE -fno-sanitize=all)
set_target_properties(other_host PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}")

assay_add_suite(nccl nccl/cli)
add_dependencies(nccl assay_cuda_stand_in assay_link_stand_in assay_nccl_stand_in other_host)
