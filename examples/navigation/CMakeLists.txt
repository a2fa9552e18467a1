cmake_minimum_required(VERSION 3.22)
project(navigation LANGUAGES CXX)

find_package(usbone 0.3 REQUIRED)
add_executable(navigation main.cpp)
target_link_libraries(navigation PRIVATE usbone::usbone)
