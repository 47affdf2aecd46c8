find_package(GTest REQUIRED)
include(GoogleTest)

set(BONSAM_TEST_OPTIMIZATION -O1 CACHE STRING "For the tests' own code, which is mostly compiled and hardly run")

# One test program, bonsam_<name>_tests, linked as a user's program would be.
function(bonsam_add_tests name)
  add_executable(bonsam_${name}_tests ${ARGN})
  target_compile_options(bonsam_${name}_tests PRIVATE -Wall -Wextra ${BONSAM_TEST_OPTIMIZATION}
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_include_directories(bonsam_${name}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bonsam_${name}_tests PRIVATE bonsam::bonsam GTest::gmock GTest::gtest_main)
  gtest_discover_tests(bonsam_${name}_tests DISCOVERY_MODE PRE_TEST)
  bonsam_keep_dispatched_sources_apart(${ARGN})
endfunction()

add_subdirectory(bayestree)
add_subdirectory(factors)
add_subdirectory(nonlinear)
add_subdirectory(src)

# Built only on request: compiles each public header by itself, with no more on the include path than users have.
file(GLOB_RECURSE public_headers RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/*.h)
foreach(header IN LISTS public_headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include \"${header}\"\n")
  list(APPEND header_sources ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
add_library(bonsam_headers_alone OBJECT EXCLUDE_FROM_ALL ${header_sources})
set_target_properties(bonsam_headers_alone PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(bonsam_headers_alone PRIVATE -Wall -Wextra -Wpedantic -Werror -O0)
target_link_libraries(bonsam_headers_alone PRIVATE bonsam::bonsam)
