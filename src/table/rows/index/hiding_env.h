#pragma once

#include <rocksdb/env.h>

#include <memory>

namespace calve {

// The local disk for one temporary RocksDB, with every file encrypted under a key that goes with the result.
std::unique_ptr<rocksdb::Env> NewHidingEnv();

}  // namespace calve
