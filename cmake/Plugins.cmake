# The headers that plug-ins are written against.
add_library(assay_sdk INTERFACE)
set_target_properties(assay_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(assay_sdk INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                               "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(assay_sdk INTERFACE cxx_std_20)
# Operands are untyped storage: written as bits, computed on as numbers.
target_compile_options(assay_sdk INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing>)

add_custom_target(plugins)

# assay_find_libraries_from(TARGET FOLDER): once installed in FOLDER, the target finds the libraries
# of the installation, including bundled ones, relative to itself.
function(assay_find_libraries_from target folder)
  file(RELATIVE_PATH up "/${folder}" "/${CMAKE_INSTALL_LIBDIR}")
  set(origin "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
  cmake_path(SET bundled NORMALIZE "./${up}/assay/bundled")
  # The build tree has the same layout, and gets the same path. To make room for another one, CMake
  # would pad it with empty entries, and the loader takes those for the current directory.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${origin}/${up};${origin}/${bundled}"
                                             BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# assay_install_beside_plugins(TARGET [SUBFOLDER])
function(assay_install_beside_plugins target)
  set(folder "${CMAKE_INSTALL_LIBDIR}/assay/${ARGV1}")
  assay_find_libraries_from(${target} "${folder}")
  install(TARGETS ${target} DESTINATION "${folder}" COMPONENT program)
endfunction()

# assay_add_plugin(NAME SOURCES... [FOLDER SUBFOLDER]) makes the target assay_NAME, which is built
# and installed as lib/assay/[SUBFOLDER/]NAME.so.
function(assay_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" FOLDER "")
  add_library(assay_${name} MODULE ${plugin_UNPARSED_ARGUMENTS})
  target_link_libraries(assay_${name} PRIVATE assay_sdk)
  set_target_properties(assay_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} SUFFIX ".so"
    LIBRARY_OUTPUT_DIRECTORY "${ASSAY_PLUGIN_DIRECTORY}/${plugin_FOLDER}"
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  add_dependencies(plugins assay_${name})
  assay_install_beside_plugins(assay_${name} "${plugin_FOLDER}")
endfunction()

# assay_add_gpu_module(TARGET BACKEND FOLDER BESIDE SOURCES...) builds FOLDER/BACKEND.so against the
# runtime's headers. It has no kernels, and also looks for the vendor's libraries in BESIDE.
function(assay_add_gpu_module target backend folder beside)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE assay_sdk ${CMAKE_DL_LIBS})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/plugins")
  target_compile_definitions(${target} PRIVATE ASSAY_VENDOR_LIBRARY_FOLDER="${beside}")
  if(backend STREQUAL "cuda")
    target_include_directories(${target} SYSTEM PRIVATE "${ASSAY_CUDA_INCLUDE}" "${ASSAY_NVML_INCLUDE}")
  else()
    target_include_directories(${target} SYSTEM PRIVATE "${ASSAY_HIP_INCLUDE}")
    target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
  endif()
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${backend} SUFFIX ".so"
    LIBRARY_OUTPUT_DIRECTORY "${folder}" CXX_VISIBILITY_PRESET hidden)
endfunction()

# assay_ship_gpu_module(BACKEND KIND SOURCES...) builds and installs lib/assay/KIND/BACKEND.so with the
# real runtime, if that back end's plug-in is built.
function(assay_ship_gpu_module backend kind)
  if(NOT TARGET assay_${backend})
    return()
  elseif(backend STREQUAL "cuda")
    assay_cuda_library_folder(beside "${ASSAY_CUDART}")
    set(runtime "${ASSAY_CUDART}" Threads::Threads rt)
  else()
    cmake_path(GET ASSAY_HIP_RUNTIME PARENT_PATH beside)
    set(runtime "${ASSAY_HIP_RUNTIME}")
  endif()
  set(target assay_${backend}_${kind})
  assay_add_gpu_module(${target} ${backend} "${ASSAY_PLUGIN_DIRECTORY}/${kind}" "${beside}" ${ARGN})
  target_link_libraries(${target} PRIVATE ${runtime})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  add_dependencies(plugins ${target})
  assay_install_beside_plugins(${target} ${kind})
endfunction()
