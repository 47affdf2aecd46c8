# An example is also a test, which passes if its output matches `expected`.
function(bonsam_add_example name expected)
  add_executable(${name} ${name}.cpp)
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  target_link_libraries(${name} PRIVATE bonsam::bonsam)
  if(BONSAM_BUILD_TESTS)
    add_test(NAME Example.${name} COMMAND ${name})
    set_tests_properties(Example.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${expected})
  endif()
endfunction()

bonsam_add_example(pose_graph "pose 4 is at x = 8.16 m")
bonsam_add_example(filter_window_smoother "filter: 0.9. m.*window of 10: 0.[67]. m.*full smoother: 0.5. m")
bonsam_add_example(landmarks "tree at \\(3.00, 2.00\\)")
