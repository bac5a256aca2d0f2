#pragma once

#include <memory>
#include <string>

#include "simulation/world.h"
#include "stream/ingest.h"

namespace calve::simulation {

// A simulated process: its own storage, catalog, clock and threads, through which the world can harm it. A dead one
// runs on until its code returns, but can no longer touch anything.
class Process {
 public:
  // With no program, it is an observer: it sees one moment, meets no fault, and must not write.
  Process(World& world, std::string name, World::Program program = nullptr);

  // That of the calling thread, if it has one.
  static Process* Current();

  World& world() const { return world_; }
  const std::string& name() const { return name_; }
  const World::Program& program() const { return program_; }
  const Runtime& runtime() const { return runtime_; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }
  const std::shared_ptr<Catalog>& catalog() const { return catalog_; }
  IngestMonitor& monitor() { return monitor_; }

  Fault Before(Step step, std::string_view what) { return program_ ? world_.Before(*this, step, what) : Fault::kNone; }

  void Kill();
  bool is_dead() const { return is_dead_; }
  void FailIfDead() const;

  Milliseconds frozen_until{};

 private:
  World& world_;
  std::string name_;
  World::Program program_;
  bool is_dead_ = false;
  IngestMonitor monitor_;
  Runtime runtime_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Catalog> catalog_;
};

// The product's local storage on the world's disk, and a real catalog on that, with a step before each call.
std::shared_ptr<Storage> StorageOf(Process& process);
std::shared_ptr<Catalog> CatalogOf(Process& process);

}  // namespace calve::simulation
