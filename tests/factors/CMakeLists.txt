bonsam_add_tests(factors auto_diff_test.cpp factor_test.cpp geometry_test.cpp noise_test.cpp values_test.cpp)
