bonsam_add_layer(io
  io/checkpoint/checkpoint.cpp
  io/checkpoint/frame.cpp
  io/checkpoint/library_types.cpp
  io/checkpoint/noise_models.cpp
  io/checkpoint/solver_section.cpp
  io/checkpoint/window_checkpoint.cpp
  io/dialect.cpp
  io/file_writer.cpp
  io/read_graph.cpp
  io/record_scanner.cpp
  io/write_g2o.cpp)

if(BONSAM_BUILD_PROGRAM)
  add_subdirectory(cli)
endif()
