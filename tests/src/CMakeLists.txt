bonsam_add_tests(io dialect_test.cpp read_graph_test.cpp write_g2o_test.cpp)
bonsam_add_tests(checkpoint
  checkpoint_file_test.cpp
  checkpoint_resume_test.cpp
  checkpoint_test.cpp
  window_checkpoint_test.cpp)
target_compile_definitions(bonsam_checkpoint_tests PRIVATE BONSAM_VERSION_1="${CMAKE_CURRENT_SOURCE_DIR}/version1.bonsam")

if(BONSAM_BUILD_PROGRAM)
  find_package(nlohmann_json 3.9 REQUIRED)
  bonsam_add_tests(cli datasets_test.cpp generate_test.cpp lag_test.cpp optimize_test.cpp replay_test.cpp resume_test.cpp usage_test.cpp)
  target_compile_definitions(bonsam_cli_tests PRIVATE BONSAM_PROGRAM="$<TARGET_FILE:bonsam_program>")
  target_link_libraries(bonsam_cli_tests PRIVATE nlohmann_json::nlohmann_json)
  add_dependencies(bonsam_cli_tests bonsam_program)
endif()

option(BONSAM_BUILD_FUZZER "Build bonsam_checkpoint_fuzzer, which needs clang; see the preset fuzz" OFF)
if(BONSAM_BUILD_FUZZER)
  add_executable(bonsam_checkpoint_fuzzer checkpoint_fuzzer.cpp)
  target_include_directories(bonsam_checkpoint_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bonsam_checkpoint_fuzzer PRIVATE bonsam::bonsam Boost::headers -fsanitize=fuzzer)
endif()
