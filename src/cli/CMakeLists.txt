find_package(Boost 1.71 REQUIRED COMPONENTS program_options)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(bonsam_program
  arguments.cpp
  covariance_file.cpp
  generate_command.cpp
  main.cpp
  optimize.cpp
  optimize_command.cpp
  progress_bar.cpp
  replay.cpp
  replay_checkpoint.cpp
  replay_command.cpp
  replay_plan.cpp
  replay_report.cpp
  resident_memory.cpp
  worlds.cpp)
file(RELATIVE_PATH library_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(bonsam_program PROPERTIES OUTPUT_NAME bonsam RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                INSTALL_RPATH $ORIGIN/${library_from_program})
target_compile_definitions(bonsam_program PRIVATE BONSAM_VERSION="${PROJECT_VERSION}")
target_compile_options(bonsam_program PRIVATE -Wall -Wextra -fno-math-errno)
target_include_directories(bonsam_program PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bonsam_program PRIVATE bonsam::bonsam Boost::program_options nlohmann_json::nlohmann_json)
install(TARGETS bonsam_program)
