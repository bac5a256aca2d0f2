#pragma once

#include <cstdint>
#include <optional>
#include <string>

// Times and timestamps that come as counts. A unit is given as its length in nanoseconds.
namespace calve {

// What Debezium sends for PostgreSQL's infinite timestamps, in any unit. They are stored as these microseconds.
inline constexpr int64_t kInfiniteFuture = 9'223'372'036'825'200'000;
inline constexpr int64_t kInfinitePast = -9'223'372'036'832'400'000;

// The one unit that makes the count a moment of the years 1980 to 2261.
std::optional<int64_t> EvidentTimestampUnit(int64_t count);

// Microseconds, if the count is within a day of those and past a day of milliseconds.
std::optional<int64_t> EvidentTimeUnit(int64_t count);

// As ISO 8601 without a zone. Nothing if the count is out of range.
std::optional<std::string> TimestampText(int64_t count, int64_t unit_nanos);

// The hours may be negative, or 24 and more.
std::optional<std::string> TimeText(int64_t count, int64_t unit_nanos);

}  // namespace calve
