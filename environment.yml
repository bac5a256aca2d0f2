# What it takes to build and lint Calve. `./dev` installs it; test peers are in tests/environment.yml.
name: calve
channels:
  - conda-forge
dependencies:
  # Build and lint
  - gxx_linux-64=15
  - cmake=4
  - ninja=1.13
  - ccache=4
  - mold=2
  - clang-tools=22
  - clangxx=22
  - compiler-rt=22
  - shellcheck=0.11
  - gtest=1.18
  # Columns and file formats
  - libarrow=25.0.0
  - libarrow-compute=25.0.0
  - libparquet=25.0.0
  - orc=2.3
  - snappy=1.2
  - zlib=1.3
  - zstd=1.5
  - lz4-c=1.10
  - libdeflate=1.25
  # Streams
  - simdjson=4.6
  - croaring=4.7
  - unordered_dense=4.8
  - xxhash=0.8
  - libcrc32c=1.1
  - libutf8proc=2.11
  - librdkafka=2.14
  - rocksdb=11.8
  # SQL
  - libduckdb=1.5.1
  - libedit=3.1
  # Catalogs, stores and front ends
  - libsqlite=3
  - libpq=18
  - mariadb-connector-c=3.4
  - libthrift=0.22
  - thrift-compiler=0.22
  - libboost-headers=1.91
  - aws-sdk-cpp=1.11
  - openssl=3
  - cli11=2.7
  - fmt=12
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - libcurl=8
  - cpp-httplib=0.43
