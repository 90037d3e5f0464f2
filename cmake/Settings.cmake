# What every target is built with.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Kernels ask for -O3 themselves; the rest only takes longer to build with it.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# The same on every distribution, so that a tree can be carried from one to another.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libassay is installed, under the prefix")
include(GNUInstallDirs)
# A library outside the system's folders, such as a module's or conda's, is found again.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# The build tree has the layout of an installation, since plug-ins are found relative to the program.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(ASSAY_PLUGIN_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/assay")

# A newer compiler's new warning should stop a developer, not someone who wants a verdict.
option(ASSAY_WERROR "Treat warnings as errors" ${ASSAY_TESTS})
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
             -Wno-missing-field-initializers $<$<BOOL:${ASSAY_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>")

# GCC first frees its own memory at twice this many kilobytes, which saves a tenth of its time.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=500000>)

if(ASSAY_SANITIZE)
  set(sanitize -fsanitize=${ASSAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These guard every access, and add half to the build's time. ASan sees what they lead to.
  if(NOT ASSAY_SANITIZE MATCHES "fuzzer")
    list(APPEND sanitize -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr)
  endif()
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
  add_link_options(-fsanitize=${ASSAY_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
  set(CMAKE_CUDA_COMPILER_LAUNCHER "${CCACHE}")
endif()
