find_package(GTest REQUIRED)
include(GoogleTest)

# One test program, bonsam_<name>_tests, linked as a user's program would be.
function(bonsam_add_tests name)
  add_executable(bonsam_${name}_tests ${ARGN})
  target_compile_options(bonsam_${name}_tests PRIVATE -Wall -Wextra -O1)
  target_include_directories(bonsam_${name}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bonsam_${name}_tests PRIVATE bonsam::bonsam GTest::gmock GTest::gtest_main)
  gtest_discover_tests(bonsam_${name}_tests DISCOVERY_MODE PRE_TEST)
endfunction()

add_subdirectory(bayestree)
add_subdirectory(factors)
add_subdirectory(nonlinear)
