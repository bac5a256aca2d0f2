#pragma once

#include <memory>
#include <optional>
#include <string>

#include "table/commit/attempt.h"

namespace calve {

// A request that got no clear answer. It can still land, even after we have looked for it.
class Doubt {
 public:
  enum class Verdict : uint8_t {
    kLanded,
    kNotYet,  // And it cannot land as well as a later attempt.
    kNever,
  };

  explicit Doubt(Attempt attempt);

  // Fails with kOutcomeUnknown where the table cannot tell.
  Verdict Judge(const Table& table) const;

  const Attempt& attempt() const { return attempt_; }

 private:
  std::optional<Verdict> JudgeBySnapshot(const TableMetadata& table) const;
  Verdict JudgeByEffect(const TableMetadata& table) const;

  Attempt attempt_;
  std::shared_ptr<const Snapshot> snapshot_;  // The first that it adds, if any.
  std::string branch_;
};

}  // namespace calve
