# All code but the command line, compiled once for the two libraries below.
add_library(assay_objects OBJECT)
set_target_properties(assay_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                               VISIBILITY_INLINES_HIDDEN ON)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp checks/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "^cli/|_main.cpp$")
foreach(source IN LISTS sources)
  string(REGEX MATCH "^[a-z]+" folder "${source}")
  target_sources(assay_objects PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
# These would each compile the same code for writing and reading reports.
set_source_files_properties(report/json.cpp reading/reading.cpp run/protocol.cpp cluster/messages.cpp
                            PROPERTIES UNITY_GROUP json)
# clang-tidy reads the commands of the build with tests, and cannot use GCC's precompiled headers.
if(NOT ASSAY_TESTS)
  target_precompile_headers(assay_objects PRIVATE
    <algorithm> <filesystem> <functional> <set> <fmt/format.h> <assay/plan.hpp> <assay/report.hpp>)
endif()
# A test replaces the list of checks.
set_source_files_properties(checks/all.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(assay_objects PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(assay_objects SYSTEM PUBLIC "${HWLOC_INCLUDE_DIR}" "${UTF8PROC_INCLUDE_DIR}")
target_link_libraries(assay_objects PUBLIC
  assay_sdk fmt::fmt nlohmann_json::nlohmann_json simdjson::simdjson tomlplusplus::tomlplusplus
  pugixml::pugixml Iconv::Iconv "${HWLOC_LIBRARY}" "${UTF8PROC_LIBRARY}"
  Threads::Threads ${CMAKE_DL_LIBS})
# Without this, GCC does not inline global functions, which slows a job of 10,000 ranks.
target_compile_options(assay_objects PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
file(RELATIVE_PATH lib_from_bin "/${CMAKE_INSTALL_BINDIR}" "/${CMAKE_INSTALL_LIBDIR}")
target_compile_definitions(assay_objects PRIVATE ASSAY_VERSION="${PROJECT_VERSION}"
                                                 ASSAY_LIB_FROM_BIN="${lib_from_bin}")

# For the program, the worker and the tests, which call internal functions. It is not installed.
add_library(assay_internals STATIC)
target_link_libraries(assay_internals PUBLIC assay_objects)
# The linker keeps the first copy of an inline function. Link options come before a program's own
# objects, so it keeps this one, and not one built with -O0 or without the sanitizers.
target_link_options(assay_internals INTERFACE
  "$<$<PLATFORM_ID:Linux>:LINKER:--whole-archive,$<TARGET_FILE:assay_internals>,--no-whole-archive>")

# For other programs. It exports only the public API.
add_library(assay SHARED)
add_library(assay::assay ALIAS assay)
target_link_libraries(assay PRIVATE assay_objects)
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
target_include_directories(assay_objects PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")

add_executable(assay-worker worker/worker_main.cpp)
target_link_libraries(assay-worker PRIVATE assay_internals)
set_target_properties(assay-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${ASSAY_PLUGIN_DIRECTORY}")

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_custom_target(commit BYPRODUCTS commit.cpp VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
          "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.cpp" -P "${PROJECT_SOURCE_DIR}/cmake/Commit.cmake")
add_library(assay_cli STATIC ${sources} commit.cpp)
set_target_properties(assay_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(cli/arguments.cpp commit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(assay_cli SYSTEM PRIVATE "${CLI11_INCLUDE_DIR}")
target_link_libraries(assay_cli PUBLIC assay_internals)
# Speed does not matter here, and CLI11 takes long to optimise.
target_compile_options(assay_cli PRIVATE -O0)

add_executable(assay_program cli/main.cpp)
target_link_libraries(assay_program PRIVATE assay_cli)
target_compile_options(assay_program PRIVATE -O0)
set_target_properties(assay_program PROPERTIES OUTPUT_NAME assay)
assay_find_libraries_from(assay_program "${CMAKE_INSTALL_BINDIR}")
add_dependencies(assay_program assay assay-worker plugins)
