# lib/assay/transport/cuda.so and hip.so: NCCL and RCCL across hosts, for each GPU plug-in that is
# built. Both libraries are loaded at run time.

# assay_add_nccl(TARGET BACKEND FOLDER BESIDE): NCCL is also looked for in the folder BESIDE.
function(assay_add_nccl target backend folder beside)
  add_library(${target} MODULE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/group.cpp")
  target_link_libraries(${target} PRIVATE assay_sdk ${CMAKE_DL_LIBS})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/plugins")
  target_compile_definitions(${target} PRIVATE ASSAY_VENDOR_LIBRARY_FOLDER="${beside}")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${backend} SUFFIX ".so"
    LIBRARY_OUTPUT_DIRECTORY "${folder}/transport" CXX_VISIBILITY_PRESET hidden)
endfunction()

if(TARGET assay_cuda)
  assay_cuda_library_folder(beside "${ASSAY_CUDART}")
  assay_add_nccl(assay_nccl cuda "${ASSAY_PLUGIN_DIRECTORY}" "${beside}")
  target_include_directories(assay_nccl SYSTEM PRIVATE "${ASSAY_CUDA_INCLUDE}")
  target_link_libraries(assay_nccl PRIVATE "${ASSAY_CUDART}" Threads::Threads rt)
  target_link_options(assay_nccl PRIVATE LINKER:--exclude-libs,ALL)
  add_dependencies(plugins assay_nccl)
  assay_install_beside_plugins(assay_nccl transport)
endif()
if(TARGET assay_hip)
  cmake_path(GET ASSAY_HIP_RUNTIME PARENT_PATH beside)
  assay_add_nccl(assay_rccl hip "${ASSAY_PLUGIN_DIRECTORY}" "${beside}")
  target_include_directories(assay_rccl SYSTEM PRIVATE "${ASSAY_HIP_INCLUDE}")
  target_compile_definitions(assay_rccl PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(assay_rccl PRIVATE "${ASSAY_HIP_RUNTIME}")
  add_dependencies(plugins assay_rccl)
  assay_install_beside_plugins(assay_rccl transport)
endif()

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/nccl ${PROJECT_BINARY_DIR}/tests/nccl)
endif()
