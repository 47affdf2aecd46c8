cmake_minimum_required(VERSION 3.21)
project(bonsam VERSION 0.1.0 LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build a shared library" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
elseif(NOT DEFINED BUILD_SHARED_LIBS)
  set(BUILD_SHARED_LIBS ON)  # Not cached, so that the enclosing project does not see it.
endif()
option(BONSAM_BUILD_PROGRAM "Build the bonsam command" ${PROJECT_IS_TOP_LEVEL})
option(BONSAM_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(BONSAM_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(BONSAM_BUILD_BENCHMARKS "Build bonsam_benchmarks, which needs Google Benchmark" OFF)
option(BONSAM_BUILD_CERES_BENCHMARK "Build bonsam_ceres_batch, which needs Ceres" OFF)

# Most of a file's compile time goes on Eigen, which a unity unit pays for once. The files of one target must therefore
# not define the same name twice, even in unnamed namespaces.
option(BONSAM_UNITY_BUILD "Compile the files of each target in batches" ON)
set(CMAKE_UNITY_BUILD ${BONSAM_UNITY_BUILD})

include(GNUInstallDirs)
find_package(Eigen3 3.3 REQUIRED NO_MODULE)
find_package(Boost 1.71 REQUIRED)

add_library(bonsam)
add_library(bonsam::bonsam ALIAS bonsam)
set_target_properties(bonsam PROPERTIES VERSION ${PROJECT_VERSION}
                                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(bonsam PUBLIC cxx_std_17)
target_include_directories(bonsam PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bonsam PUBLIC Eigen3::Eigen)

# A source that Highway compiles once for each instruction set includes itself, so it cannot share a unity unit.
function(bonsam_keep_dispatched_sources_apart)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} includes_itself REGEX "hwy/foreach_target.h")
    if(includes_itself)
      set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()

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
  bonsam_keep_dispatched_sources_apart(${ARGN})
endfunction()

add_subdirectory(bayestree)
add_subdirectory(factors)
add_subdirectory(nonlinear)
add_subdirectory(src)
include(src/cmake/install.cmake)

if(BONSAM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BONSAM_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(BONSAM_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(BONSAM_BUILD_CERES_BENCHMARK)
  add_subdirectory(benchmarks/ceres)
endif()
