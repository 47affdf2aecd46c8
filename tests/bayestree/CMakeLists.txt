# The shared library hides the engine, so its tests link the objects instead.
bonsam_add_tests(engine
  engine_test.cpp
  extreme_input_test.cpp
  inverse_kernel_test.cpp
  kernels_test.cpp
  ordering_test.cpp
  rank_test.cpp
  whole_ordering_test.cpp)
find_package(Threads REQUIRED)
set_property(TARGET bonsam_engine_tests PROPERTY LINK_LIBRARIES
             bonsam_bayestree Boost::headers Threads::Threads GTest::gmock GTest::gtest_main)

bonsam_add_tests(linear linear_errors_test.cpp linear_test.cpp)
target_link_libraries(bonsam_linear_tests PRIVATE Threads::Threads)
