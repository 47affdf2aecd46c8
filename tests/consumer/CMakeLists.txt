# A user's project, which `.ci/run install` builds against an installed Bonsam.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)

find_package(bonsam 0.1 REQUIRED)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE bonsam::bonsam)
