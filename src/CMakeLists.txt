file(RELATIVE_PATH lib_from_bin "/${CMAKE_INSTALL_BINDIR}" "/${CMAKE_INSTALL_LIBDIR}")
add_library(assay_settings INTERFACE)
target_compile_definitions(assay_settings INTERFACE ASSAY_VERSION="${PROJECT_VERSION}"
                                                    ASSAY_LIB_FROM_BIN="${lib_from_bin}")
target_include_directories(assay_settings INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}"
                                                    "${CMAKE_CURRENT_BINARY_DIR}/embedded")
target_include_directories(assay_settings SYSTEM INTERFACE "${HWLOC_INCLUDE_DIR}" "${UTF8PROC_INCLUDE_DIR}")
target_link_libraries(assay_settings INTERFACE
  assay_sdk fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson tomlplusplus::tomlplusplus
  pugixml::pugixml Iconv::Iconv "${HWLOC_LIBRARY}" "${UTF8PROC_LIBRARY}"
  Threads::Threads ${CMAKE_DL_LIBS})

# All code but the command line is compiled once for the two libraries below. Each folder is one
# translation unit, except that the folders in each list here share one: they use the same templates,
# which are slow to compile.
set(core_unit core device measure verify)
set(fleet_unit cluster diagnose fleet health history model placement)
set(report_unit expect html report)
set(run_unit host run watch worker)
# These would each compile the same code for writing and reading reports.
set(json_sources report/json.cpp reading/reading.cpp run/protocol.cpp cluster/messages.cpp)

# `core` is timed and verifies results, and `reading` parses reports. With -O1, `fleet` runs 3% slower
# and takes a quarter less time to build. The other units get -Og.
set(core_level O2)
set(reading_level O2)
set(fleet_level O1)
# The linker keeps the first copy of an inline function, so the best optimised ones go first.
foreach(level O2 O1 Og)
  add_library(assay_${level} OBJECT)
  set_target_properties(assay_${level} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(assay_${level} PRIVATE assay_settings)
  # With interposition, GCC does not inline global functions, which slows a job of 10,000 ranks.
  target_compile_options(assay_${level} PRIVATE $<$<CONFIG:Release>:-${level}>
                                                $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  list(APPEND objects $<TARGET_OBJECTS:assay_${level}>)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp checks/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "^cli/|_main.cpp$")
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[a-z]+" unit "${source}")
  foreach(shared core fleet report run)
    if(unit IN_LIST ${shared}_unit)
      set(unit ${shared})
    endif()
  endforeach()
  if(source IN_LIST json_sources)
    set(unit reading)
  endif()
  if(NOT DEFINED ${unit}_level)
    set(${unit}_level Og)
  endif()
  target_sources(assay_${${unit}_level} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
endforeach()
# A test replaces the list of checks.
set_source_files_properties(checks/all.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# For the program, the worker and the tests, which call internal functions. It is not installed.
add_library(assay_internals STATIC ${objects})
target_link_libraries(assay_internals PUBLIC assay_settings)
# Link options come before a program's own objects, so the linker also keeps these inline functions,
# and not ones built with -O0 or without the sanitizers.
target_link_options(assay_internals INTERFACE
  "$<$<PLATFORM_ID:Linux>:LINKER:--whole-archive,$<TARGET_FILE:assay_internals>,--no-whole-archive>")

# For other programs. It exports only the public API.
add_library(assay SHARED ${objects})
add_library(assay::assay ALIAS assay)
target_link_libraries(assay PRIVATE assay_settings)
target_include_directories(assay PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                        "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(assay PUBLIC cxx_std_20)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(assay PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--version-script=${exports}>")
set_target_properties(assay PROPERTIES LINK_DEPENDS "${exports}" SOVERSION ${PROJECT_VERSION_MAJOR})
assay_find_libraries_from(assay "${CMAKE_INSTALL_LIBDIR}")

# embed(FILE NAME) lets the code include the file as a string literal, by that name.
function(embed file name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  file(CONFIGURE OUTPUT embedded/${name} CONTENT "R\"page(@text@)page\"" @ONLY)
endfunction()
# The manual's page on findings is also the text of `assay explain`.
embed("${PROJECT_SOURCE_DIR}/docs/findings.md" findings.inc)
embed("${CMAKE_CURRENT_SOURCE_DIR}/html/page.css" page.css.inc)
embed("${CMAKE_CURRENT_SOURCE_DIR}/html/page.js" page.js.inc)

add_executable(assay-worker worker/worker_main.cpp)
target_link_libraries(assay-worker PRIVATE assay_internals)
set_target_properties(assay-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${ASSAY_PLUGIN_DIRECTORY}")

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_custom_target(commit BYPRODUCTS commit.cpp VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
          "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.cpp" -P "${PROJECT_SOURCE_DIR}/cmake/Commit.cmake")
add_library(assay_cli STATIC ${sources} commit.cpp)
set_target_properties(assay_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 VISIBILITY_INLINES_HIDDEN ON)
set_source_files_properties(cli/arguments.cpp commit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(assay_cli SYSTEM PRIVATE "${CLI11_INCLUDE_DIR}")
target_link_libraries(assay_cli PUBLIC assay_internals)
target_compile_options(assay_cli PRIVATE $<$<CONFIG:Release>:-Og>)
# CLI11 takes long to optimise, even with -Og.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(assay_program cli/main.cpp)
target_link_libraries(assay_program PRIVATE assay_cli)
set_target_properties(assay_program PROPERTIES OUTPUT_NAME assay)
assay_find_libraries_from(assay_program "${CMAKE_INSTALL_BINDIR}")
add_dependencies(assay_program assay assay-worker plugins)
