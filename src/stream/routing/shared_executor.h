#pragma once

#include <memory>

#include "base/runtime.h"

namespace calve {

// However many use it at once, and however their work nests, it starts at most `spare_threads` at a time. Work for
// which none is free runs on its spawner's thread.
std::shared_ptr<Executor> ShareThreadsOf(std::shared_ptr<Executor> inner, int spare_threads);

}  // namespace calve
