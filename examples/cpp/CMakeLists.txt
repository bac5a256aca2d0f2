# cmake -S examples/cpp -B example -DCMAKE_PREFIX_PATH=calve-0.1.0-linux-x86_64 && cmake --build example
cmake_minimum_required(VERSION 3.18)
project(calve_example LANGUAGES CXX)

find_package(calve 0.1 REQUIRED)

add_executable(load_and_query load_and_query.cc)
target_link_libraries(load_and_query PRIVATE calve::calve)
