# Builds for glibc 2.28 and the C++ runtime of GCC 8, with what scripts/fetch_portable_tools.py has
# fetched. `./dev package` uses it.
cmake_path(SET tools NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../build/portable-tools")
set(triple "${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu")
set(CMAKE_C_COMPILER "${tools}/build/bin/${triple}-gcc")
set(CMAKE_CXX_COMPILER "${tools}/build/bin/${triple}-g++")
set(ASSAY_PORTABLE ON)
set(ASSAY_CUDA_FOLDER "${tools}/cuda" CACHE PATH "Where fetched parts go")

# This machine's own libraries may need a newer glibc.
set(CMAKE_FIND_ROOT_PATH "${tools}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_PREFIX_PATH "${tools}/libraries" "${tools}/interfaces")
# libiconv comes with hwloc, and its header hides that of glibc.
set(Iconv_IS_BUILT_IN FALSE)
set(ENV{PKG_CONFIG_PATH} "${tools}/openmpi/lib/pkgconfig:${tools}/mpich/lib/pkgconfig")

# Each file has a private copy of what it uses of libstdc++, and calls only that. A vendor's library
# in the same process still gets the host's. Before glibc 2.34, threads are not in libc.
set(flags "-static-libstdc++ -pthread -Wl,--exclude-libs,libstdc++.a,--as-needed")
# Until they are bundled, libraries are found where they were fetched to.
string(APPEND flags ",-rpath,${tools}/libraries/lib")
set(CMAKE_EXE_LINKER_FLAGS_INIT "${flags}")
foreach(kind SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "${flags},-Bsymbolic,--no-undefined")
endforeach()
