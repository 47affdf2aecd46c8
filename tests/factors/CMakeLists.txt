bonsam_add_tests(factors factor_test.cpp geometry_test.cpp noise_test.cpp values_test.cpp)
