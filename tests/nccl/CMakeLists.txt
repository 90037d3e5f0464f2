if(NOT TARGET assay_link_stand_in)
  return()
endif()

# The module's real source on a double of the runtime and NCCL, beside the CUDA stand-in.
assay_add_gpu_module(assay_nccl_stand_in cuda "${ASSAY_TEST_DIRECTORY}/stand-in/transport"
  /nonexistent/none "${PROJECT_SOURCE_DIR}/plugins/nccl/group.cpp" double.cpp)
target_include_directories(assay_nccl_stand_in SYSTEM PRIVATE "${ASSAY_NCCL_INCLUDE}")
target_link_options(assay_nccl_stand_in PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=dlerror)

assay_add_suite(nccl nccl/cli)
add_dependencies(nccl assay_cuda_stand_in assay_link_stand_in assay_nccl_stand_in)
