find_package(benchmark REQUIRED)

set(sources eigen_fronts.cpp fma_peak.cpp growth.cpp kernels.cpp linearization.cpp ordering.cpp)
add_executable(bonsam_benchmarks ${sources})
bonsam_keep_dispatched_sources_apart(${sources})
target_compile_options(bonsam_benchmarks PRIVATE -Wall -Wextra)
# The shared library hides the kernels, so they come from the engine's objects.
target_link_libraries(bonsam_benchmarks PRIVATE bonsam_bayestree bonsam::bonsam benchmark::benchmark_main)

# Eigen has no run-time dispatch, so it is compiled for this processor, under a name that the linker cannot mix up with
# the library's Eigen.
set_source_files_properties(eigen_fronts.cpp PROPERTIES
  COMPILE_OPTIONS "-march=native;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>"
  COMPILE_DEFINITIONS Eigen=NativeEigen
  SKIP_UNITY_BUILD_INCLUSION ON)

find_package(nlohmann_json 3.9 REQUIRED)
add_executable(bonsam_marginals marginals.cpp ${PROJECT_SOURCE_DIR}/src/cli/replay_plan.cpp)
target_compile_options(bonsam_marginals PRIVATE -Wall -Wextra)
target_include_directories(bonsam_marginals PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bonsam_marginals PRIVATE bonsam::bonsam nlohmann_json::nlohmann_json)
