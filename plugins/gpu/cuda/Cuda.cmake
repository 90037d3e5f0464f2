set(ASSAY_CUDA_ARCHITECTURES "$ENV{ASSAY_CUDA_ARCHITECTURES}" CACHE STRING
    "Such as 80;90, or native. Empty is every generation from 70 to 120 that nvcc has.")

include(CudaToolkit)
if(cuda_problem)
  message(STATUS "cuda.so is not built: ${cuda_problem}.")
endif()
if(NOT cuda_headers)
  return()
endif()

# PyTorch's cuBLAS lies among the headers of another runtime, which it would include.
set(cublas_headers "${ASSAY_CUBLAS_INCLUDE}")
if(NOT ASSAY_CUBLAS_INCLUDE STREQUAL ASSAY_CUDA_INCLUDE)
  set(cublas_headers "${CMAKE_CURRENT_BINARY_DIR}/cublas")
  file(MAKE_DIRECTORY "${cublas_headers}")
  file(GLOB headers "${ASSAY_CUBLAS_INCLUDE}/cublas*.h")
  foreach(header IN LISTS headers)
    configure_file("${header}" "${cublas_headers}/" COPYONLY)
  endforeach()
endif()

# assay_cuda_library_folder(OUT LIBRARY) is the folder to search at run time for what lies beside
# LIBRARY. That of pip's build is temporary, and that of a portable build is on another machine:
# anyone could make it again with a library in it.
function(assay_cuda_library_folder out library)
  cmake_path(GET library PARENT_PATH folder)
  cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${folder}" NORMALIZE temporary)
  if(NOT library OR ASSAY_PORTABLE OR (SKBUILD AND temporary))
    set(folder /usr/local/cuda/lib64)
  endif()
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

assay_gpu_objects(assay_cuda_host runtime.cpp lt.cpp cuda/cards.cpp cuda/nvml.cpp)
target_include_directories(assay_cuda_host SYSTEM PUBLIC
  "${ASSAY_CUDA_INCLUDE}" "${cublas_headers}" "${ASSAY_NVML_INCLUDE}")
assay_cuda_library_folder(folder "${ASSAY_CUBLASLT}")
target_compile_definitions(assay_cuda_host PRIVATE ASSAY_VENDOR_LIBRARY_FOLDER="${folder}")

# Only host code can be sanitized, and the tests run that on a stand-in.
if(ASSAY_SANITIZE OR cuda_problem)
  return()
endif()

if(ASSAY_CUDA_ARCHITECTURES STREQUAL "native")
  set(targets -arch=native)
else()
  set(architectures ${ASSAY_CUDA_ARCHITECTURES})
  if(NOT architectures)
    execute_process(COMMAND "${ASSAY_NVCC}" --list-gpu-arch OUTPUT_VARIABLE known)
    foreach(architecture 70 75 80 86 89 90 100 120)
      if(known MATCHES "compute_${architecture}\n")
        list(APPEND architectures ${architecture})
      endif()
    endforeach()
  endif()
  list(SORT architectures COMPARE NATURAL)
  # These kernels use nothing that a later generation added, so one PTX serves them all. It is
  # kept for the driver to compile on cards that are not listed.
  list(GET architectures 0 oldest)
  list(TRANSFORM architectures PREPEND "sm_" OUTPUT_VARIABLE codes)
  list(JOIN codes "," codes)
  set(targets "-gencode=arch=compute_${oldest},code=[compute_${oldest},${codes}]")
endif()

set(ASSAY_NVCC_FLAGS -ccbin "${CMAKE_CXX_COMPILER}" -Wno-deprecated-gpu-targets
    -Xcompiler=-fPIC,-fvisibility=hidden -Xptxas=--warn-on-spills)
if(ASSAY_WERROR)
  list(APPEND ASSAY_NVCC_FLAGS -Werror=all-warnings -Xptxas=--warning-as-error)
endif()
assay_gpu_kernels(cuda_kernels.o
  ${CMAKE_CUDA_COMPILER_LAUNCHER} "${ASSAY_NVCC}" ${ASSAY_NVCC_FLAGS} ${targets})

assay_add_plugin(cuda cuda_kernels.o)
target_link_libraries(assay_cuda PRIVATE assay_gpu_common assay_cuda_host "${ASSAY_CUDART}" rt)
# A private runtime cannot clash with one that another library in the process brings.
target_link_options(assay_cuda PRIVATE LINKER:--exclude-libs,ALL)
message(STATUS "cuda.so is built with CUDA ${nvcc_version} and ${ASSAY_CUBLASLT}: ${targets}")
