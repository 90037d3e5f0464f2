find_path(ASSAY_NCCL_INCLUDE nccl.h HINTS "${ASSAY_CUDA_INCLUDE}")
if(NOT TARGET assay_cuda_stand_in OR NOT ASSAY_NCCL_INCLUDE)
  message(STATUS "No CUDA and NCCL headers: the tests of links between GPUs are not built.")
  return()
endif()

# The module's real source on a double of the runtime and NCCL, beside the CUDA stand-in.
set(real "${PROJECT_SOURCE_DIR}/plugins/gpu_link")
assay_add_gpu_module(assay_link_stand_in cuda "${ASSAY_TEST_DIRECTORY}/stand-in/link" /nonexistent/none
  "${real}/link.cpp" "${real}/nvlink.cpp" double.cpp nvlinks.cpp)
target_include_directories(assay_link_stand_in SYSTEM PRIVATE "${ASSAY_NCCL_INCLUDE}")
target_link_options(assay_link_stand_in PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=dlerror)

assay_add_suite(gpu_link gpu_link/cli)
target_sources(gpu_link PRIVATE "${real}/xgmi.cpp")
target_include_directories(gpu_link PRIVATE "${PROJECT_SOURCE_DIR}/plugins")
add_dependencies(gpu_link assay_cuda_stand_in assay_link_stand_in)
