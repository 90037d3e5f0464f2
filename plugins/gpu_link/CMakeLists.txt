# lib/assay/link/cuda.so and hip.so, beside each GPU plug-in that is built. They have no kernels.

assay_ship_gpu_module(cuda link link.cpp nvlink.cpp)
assay_ship_gpu_module(hip link link.cpp xgmi.cpp)

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/gpu_link ${PROJECT_BINARY_DIR}/tests/gpu_link)
endif()
