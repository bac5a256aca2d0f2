cmake_minimum_required(VERSION 3.29)
project(calve VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_link_options(LINKER:--as-needed)

include(cmake/dependencies.cmake)
include(cmake/layer.cmake)

# The layers, lowest first. Each may include only those above it in this list.
calve_layer(base fmt::fmt simdjson::simdjson Threads::Threads utf8proc::utf8proc curl ssl crypto)
calve_layer(storage calve_base xxhash aws-cpp-sdk-core aws-cpp-sdk-sts aws-crt-cpp aws-c-common crypto azure-core azure-identity)
calve_layer(avro calve_base deflate snappy zstd)
calve_layer(spec calve_avro deflate lz4 zstd roaring)
calve_layer(data calve_spec calve_storage Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared orc zstd)
calve_layer(catalog calve_spec calve_storage sqlite3 pq ${MARIADB_LIBRARY} thrift yaml-cpp::yaml-cpp)
calve_layer(table calve_catalog calve_data rocksdb)
calve_layer(maintenance calve_table)
calve_layer(stream calve_maintenance simdjson::simdjson crc32c rdkafka z zstd)
calve_layer(flink SHARED calve_stream)
calve_layer(sql calve_stream duckdb)
calve_layer(server calve_stream)
calve_layer(cli calve_sql calve_server edit)
calve_layer(api SHARED calve_cli)

target_compile_options(calve_sql PRIVATE --include=${PROJECT_SOURCE_DIR}/src/sql/engine/for_clang.h)
set_property(SOURCE src/base/version.cc PROPERTY COMPILE_DEFINITIONS CALVE_VERSION="${PROJECT_VERSION}")

add_executable(calve src/cli/main.cc)
# Most of start-up is the loader searching the libraries in this order, so those with the most symbols come first.
target_link_libraries(calve PRIVATE duckdb rocksdb stdc++ Arrow::arrow_shared orc Parquet::parquet_shared calve_cli)

# Lets the Python tests call the library.
file(GLOB driver_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/driver/*.cc)
calve_test_program(calve_driver calve_maintenance ${driver_sources})

# The requests that benchmarks time. They are optimised, as the linker would give the library their inline functions.
calve_test_program(calve_bench_driver calve_table tests/driver/driver.cc tests/driver/scan_requests.cc)
target_compile_options(calve_bench_driver PRIVATE -O2)

include(cmake/flink.cmake)
include(cmake/fuzz.cmake)
include(cmake/library.cmake)
include(cmake/python.cmake)
include(cmake/simulation.cmake)
