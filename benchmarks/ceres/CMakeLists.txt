find_package(Ceres 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(bonsam_ceres_batch ceres_batch.cpp)
set_target_properties(bonsam_ceres_batch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(bonsam_ceres_batch PRIVATE -Wall -Wextra)
target_include_directories(bonsam_ceres_batch PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bonsam_ceres_batch PRIVATE bonsam::bonsam Ceres::ceres nlohmann_json::nlohmann_json)
