bonsam_add_tests(io dialect_test.cpp read_graph_test.cpp write_g2o_test.cpp)

if(BONSAM_BUILD_PROGRAM)
  find_package(nlohmann_json 3.9 REQUIRED)
  bonsam_add_tests(cli datasets_test.cpp generate_test.cpp replay_test.cpp usage_test.cpp)
  target_compile_definitions(bonsam_cli_tests PRIVATE BONSAM_PROGRAM="$<TARGET_FILE:bonsam_program>")
  target_link_libraries(bonsam_cli_tests PRIVATE nlohmann_json::nlohmann_json)
  add_dependencies(bonsam_cli_tests bonsam_program)
endif()
