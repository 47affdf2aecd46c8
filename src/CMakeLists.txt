bonsam_add_layer(io io/dialect.cpp io/file_writer.cpp io/read_graph.cpp io/record_scanner.cpp io/write_g2o.cpp)

if(BONSAM_BUILD_PROGRAM)
  add_subdirectory(cli)
endif()
