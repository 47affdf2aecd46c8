# Installs the library, its headers and a package configuration whose paths are all relative to the prefix.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bonsam)

install(TARGETS bonsam EXPORT bonsamTargets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(EXPORT bonsamTargets NAMESPACE bonsam:: DESTINATION ${package_folder})

get_target_property(library_type bonsam TYPE)
get_directory_property(CCOLAMD_FOUND DIRECTORY ${PROJECT_SOURCE_DIR}/bayestree DEFINITION CCOLAMD_FOUND)
configure_file(${CMAKE_CURRENT_LIST_DIR}/bonsamConfig.cmake.in bonsamConfig.cmake @ONLY)
write_basic_package_version_file(bonsamConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bonsamConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/bonsamConfigVersion.cmake
        DESTINATION ${package_folder})
