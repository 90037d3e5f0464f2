# lib/assay/mpi/openmpi.so and mpich.so, each where its MPI is found. They are in a folder of their
# own, so that the search for devices never loads them.
find_package(PkgConfig QUIET)

# assay_add_mpi(NAME MACRO PACKAGE) takes the MPI from pkg-config, or else the one whose mpicc is on
# PATH if its header defines MACRO.
function(assay_add_mpi name macro package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(ASSAY_${name} QUIET IMPORTED_TARGET ${package})
  endif()
  if(ASSAY_${name}_FOUND)
    set(includes ${ASSAY_${name}_INCLUDE_DIRS})
    # The others are the library's own dependencies, whose development files may be absent.
    list(GET ASSAY_${name}_LINK_LIBRARIES 0 libraries)
  else()
    find_package(MPI QUIET COMPONENTS C)
    if(MPI_C_FOUND AND MPI_C_HEADER_DIR)
      file(STRINGS "${MPI_C_HEADER_DIR}/mpi.h" defined REGEX "^#define ${macro} ")
    endif()
    if(NOT defined)
      message(STATUS "No ${name}: mpi/${name}.so is not built. Put its mpicc on PATH to get it.")
      return()
    endif()
    set(includes ${MPI_C_INCLUDE_DIRS})
    set(libraries ${MPI_C_LIBRARIES})
  endif()
  assay_add_plugin(${name} mpi.cpp group.cpp FOLDER mpi)
  target_include_directories(assay_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/plugins")
  target_include_directories(assay_${name} SYSTEM PRIVATE ${includes})
  target_compile_definitions(assay_${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(assay_${name} PRIVATE ${libraries})
endfunction()

assay_add_mpi(openmpi OPEN_MPI ompi-c)
assay_add_mpi(mpich MPICH mpich)

if(ASSAY_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/cluster ${PROJECT_BINARY_DIR}/tests/cluster)
endif()
