bonsam_add_tests(nonlinear
  bad_input_test.cpp
  editing_test.cpp
  extreme_input_test.cpp
  isam2_test.cpp
  model_test.cpp
  rank_loss_test.cpp
  user_types_test.cpp)
bonsam_add_tests(batch batch_test.cpp initialization_test.cpp)
bonsam_add_tests(marginals marginals_test.cpp)
bonsam_add_tests(robust robust_test.cpp)
bonsam_add_tests(memory memory_test.cpp)
bonsam_add_tests(window
  consistency_test.cpp
  filter_test.cpp
  fixed_lag_test.cpp
  marginalization_test.cpp)
