# Built by `make soak`, against the library in the installed wheel.
cmake_minimum_required(VERSION 3.22)
project(usbone_benchmarks LANGUAGES CXX)
find_package(usbone REQUIRED)
add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE usbone::usbone)
add_executable(peak peak.cpp)
target_compile_options(peak PRIVATE -march=native $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
