# Run while installing: copies what the main job needs, beyond the C and C++ runtimes, to `folder`.
# Those two stay the host's, since a vendor's library may need a newer one than this build had.
# BLAS, MPI and the GPU libraries are the host's too: they are a part of what is measured.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${libraries} MODULES ${modules} RESOLVED_DEPENDENCIES_VAR found
     PRE_INCLUDE_REGEXES "^lib(fmt|hwloc|iconv|gomp|omp|pugixml|simdjson|tomlplusplus|utf8proc|xml2)\\."
     PRE_EXCLUDE_REGEXES ".")
set(folder "${CMAKE_INSTALL_PREFIX}/${folder}")
find_program(dpkg dpkg-query)
foreach(library IN LISTS found)
  file(REAL_PATH "${library}" real)
  cmake_path(GET library FILENAME name)
  file(INSTALL "${real}" DESTINATION "${folder}" TYPE FILE RENAME "${name}")
  if(dpkg)
    execute_process(COMMAND "${dpkg}" --search "${real}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    if(EXISTS "/usr/share/doc/${owner}/copyright")
      file(INSTALL "/usr/share/doc/${owner}/copyright" DESTINATION "${folder}" RENAME "${owner}.copyright")
    endif()
  endif()
endforeach()
