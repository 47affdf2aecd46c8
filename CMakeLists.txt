cmake_minimum_required(VERSION 3.20)
project(bonsam VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_SHARED_LIBS "Build a shared library" ON)
option(BONSAM_BUILD_TESTS "Build the tests" ON)

find_package(Eigen3 3.3 REQUIRED NO_MODULE)
find_package(Boost 1.71 REQUIRED)

add_library(bonsam)
add_library(bonsam::bonsam ALIAS bonsam)
target_compile_features(bonsam PUBLIC cxx_std_17)
target_include_directories(bonsam PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(bonsam PUBLIC Eigen3::Eigen)

# One folder of the library: an object library, bonsam_<name>, whose objects go into bonsam.
function(bonsam_add_layer name)
  add_library(bonsam_${name} OBJECT ${ARGN})
  set_target_properties(bonsam_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                  VISIBILITY_INLINES_HIDDEN ON)
  target_compile_features(bonsam_${name} PUBLIC cxx_std_17)
  target_compile_options(bonsam_${name} PRIVATE -Wall -Wextra -fno-math-errno -fno-semantic-interposition)
  target_include_directories(bonsam_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
  target_link_libraries(bonsam_${name} PUBLIC Eigen3::Eigen PRIVATE Boost::headers)
  target_sources(bonsam PRIVATE $<TARGET_OBJECTS:bonsam_${name}>)
endfunction()

add_subdirectory(bayestree)
add_subdirectory(factors)
add_subdirectory(nonlinear)
add_subdirectory(src)

if(BONSAM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
