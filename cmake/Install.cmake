# What `cmake --install` lays out. Every path in it is relative, so the tree can be moved.
#
# Components: `program`, `development`, and `bundle`, which is only installed when asked for.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/assay")
set(data_folder "${CMAKE_INSTALL_DATADIR}/assay")

install(TARGETS assay_program COMPONENT program)
install(TARGETS assay assay_sdk EXPORT assay
        LIBRARY COMPONENT program NAMELINK_COMPONENT development)
assay_install_beside_plugins(assay-worker)
install(FILES schema/report.schema.json DESTINATION "${data_folder}" COMPONENT program)
install(FILES README.md LICENSE TYPE DOC COMPONENT program)
install(DIRECTORY docs TYPE DOC COMPONENT program)

# generate(KIND FILE) has the program write one of its own descriptions.
function(generate kind file)
  set(made "${PROJECT_BINARY_DIR}/share/${file}")
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/${folder}")
  add_custom_command(OUTPUT "${made}" COMMAND assay_program generate ${kind} > "${made}"
                     DEPENDS assay_program)
  add_custom_target(generated_${kind} ALL DEPENDS "${made}")
  install(FILES "${made}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}" COMPONENT program)
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  generate(man man/man1/assay.1)
  generate(bash bash-completion/completions/assay)
  generate(zsh zsh/site-functions/_assay)
endif()

install(DIRECTORY include/assay TYPE INCLUDE COMPONENT development)
install(DIRECTORY examples TYPE DOC COMPONENT development)
install(FILES tests/conformance/conformance_test.cpp DESTINATION "${data_folder}"
        COMPONENT development)
install(EXPORT assay NAMESPACE assay:: FILE targets.cmake DESTINATION "${package_folder}"
        COMPONENT development)
configure_package_config_file(cmake/assayConfig.cmake.in package/assayConfig.cmake
                              INSTALL_DESTINATION "${package_folder}" PATH_VARS data_folder)
write_basic_package_version_file(package/assayConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_folder}"
        COMPONENT development)

if(TARGET assay_cpu)
  set(bundled_modules "$<TARGET_FILE:assay_cpu>")
endif()
install(CODE "
  set(libraries \"$<TARGET_FILE:assay>\")
  set(modules \"${bundled_modules}\")
  set(folder \"${CMAKE_INSTALL_LIBDIR}/assay/bundled\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake\")" COMPONENT bundle EXCLUDE_FROM_ALL)
