# lib/assay/transport/cuda.so and hip.so: NCCL and RCCL across hosts, for each GPU plug-in that is
# built. Both libraries are loaded at run time.

assay_ship_gpu_module(cuda transport group.cpp)
assay_ship_gpu_module(hip transport group.cpp)

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/nccl ${PROJECT_BINARY_DIR}/tests/nccl)
endif()
