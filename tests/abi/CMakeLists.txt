assay_add_suite(abi abi)
add_dependencies(abi faulty_cpu)

# add_resized_plugin(NAME HEADER) builds examples/plugin with HEADER as the text of its plugin.h,
# and runs the conformance suite on it.
function(add_resized_plugin name header)
  file(CONFIGURE OUTPUT ${name}/assay/plugin.h CONTENT "${header}" @ONLY)
  add_library(abi_${name} MODULE ../doubles/resized_plugin.cpp)
  string(TOUPPER ${name} macro)
  target_compile_definitions(abi_${name} PRIVATE ASSAY_${macro})
  target_include_directories(abi_${name} BEFORE PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  target_link_libraries(abi_${name} PRIVATE assay_sdk)
  set_target_properties(abi_${name} PROPERTIES PREFIX "" OUTPUT_NAME plain EXPORT_COMPILE_COMMANDS OFF
    LIBRARY_OUTPUT_DIRECTORY "${ASSAY_TEST_DIRECTORY}/abi-${name}")
  add_dependencies(abi abi_${name})
  add_test(NAME Conformance.WithStructuresThatAre.${name}
           COMMAND conformance --gtest_filter=-*VeryLongSum:*OddSizeOfTheSweep)
  set(environment "ASSAY_PLUGIN_PATH=${ASSAY_TEST_DIRECTORY}/abi-${name}"
      ASSAY_CONFORMANCE_DEVICE=plain:0 ASSAY_CONFORMANCE_TYPES=fp64,fp32)
  set_tests_properties(Conformance.WithStructuresThatAre.${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS abi TIMEOUT 300)
endfunction()

set(file "${PROJECT_SOURCE_DIR}/include/assay/plugin.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
file(READ "${file}" header)

# A newer plug-in: every structure has more fields.
string(REGEX REPLACE "(typedef struct assay_[a-z_]+ {[^}]*)}" "\\1  uint64_t later[2];\n}" longer "${header}")
add_resized_plugin(longer "${longer}")

# An older one: structures end before the last fields that the example does not use.
foreach(field "uint64_t scratch_bytes" "double data_sheet" "uint64_t memory_bytes" "const char. isa"
              "void ..card")
  string(REGEX REPLACE "\n  ${field}[^}]*}" "\n}" header "${header}")
endforeach()
add_resized_plugin(shorter "${header}")
