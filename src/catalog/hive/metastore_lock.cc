#include "catalog/hive/metastore_lock.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>

#include "base/backoff.h"
#include "base/error.h"
#include "base/log.h"

namespace calve {
namespace {

// The agent of a lock is "Calve-1-<lease in ms>-<uuid>".
constexpr std::string_view kAgentPrefix = "Calve-1-";

constexpr int32_t kExclusiveLock = 3;
constexpr int32_t kTableLevel = 2;
constexpr int64_t kLockAcquired = 1;
constexpr int64_t kLockWaiting = 2;

// Fields of ShowLocksResponseElement.
namespace shown_lock {
constexpr int16_t kId = 1;
constexpr int16_t kLastHeartbeat = 8;
constexpr int16_t kHost = 11;
constexpr int16_t kAgent = 13;
}  // namespace shown_lock

std::optional<int64_t> LeaseOfAgent(std::string_view agent) {
  if (!agent.starts_with(kAgentPrefix)) return std::nullopt;
  agent.remove_prefix(kAgentPrefix.size());
  return ParseInteger(agent.substr(0, agent.find('-')));
}

std::string ThisHost() {
  std::array<char, 128> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

// The argument of check_lock, heartbeat and unlock.
ThriftValue AboutLock(int64_t id) {
  return ThriftValue::Struct({{1, ThriftValue::Struct({{1, ThriftValue::Long(id)}})}});
}

}  // namespace

MetastoreLock::MetastoreLock(MetastoreClient& client, std::string database, std::string table,
                             MetastoreLockOptions options, Runtime runtime)
    : client_(client),
      database_(std::move(database)),
      table_(std::move(table)),
      options_(options),
      runtime_(std::move(runtime)),
      agent_(Format("{}{}-{}", kAgentPrefix, options.lease.count(), runtime_.random->Uuid())) {
  try {
    if (!Request()) Await();
  } catch (const Error&) {
    Release();  // A lock that waits holds up those behind it.
    throw;
  }
  heart_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    while (!stopped.wait_for(lock, stop, options_.lease / 5, [&] { return stop.stop_requested(); })) Heartbeat();
  });
}

MetastoreLock::~MetastoreLock() {
  heart_ = {};
  Release();
}

// Whether it was granted at once.
bool MetastoreLock::Request() {
  using V = ThriftValue;
  const V component =
      V::Struct({{1, V::Int(kExclusiveLock)}, {2, V::Int(kTableLevel)}, {3, V::Text(database_)}, {4, V::Text(table_)}});
  const V request = V::Struct({{1, V::StructList({component})},
                               {3, V::Text(client_.options().user)},
                               {4, V::Text(ThisHost())},
                               {5, V::Text(agent_)}});
  heard_at_ = runtime_.clock->Monotonic();
  try {
    MetastoreReply reply = client_.Tell("lock", V::Struct({{1, request}}));
    if (reply.thrown == MetastoreReply::kUndeclared) {
      reply.message += ". If it has no tables for locks, see iceberg.engine.hive.lock-enabled";
    }
    const V granted = client_.ValueOf(std::move(reply), Format("lock {}.{}", database_, table_));
    id_ = granted[1].number();
    return granted[2].number() == kLockAcquired;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutcomeUnknown) throw;
    for (const V& lock : LocksOnTable()) {
      if (lock[shown_lock::kAgent].text() == agent_) id_ = lock[shown_lock::kId].number();
    }
    if (id_ == 0) throw Error(ErrorKind::kUnavailable, error.what());
    return false;
  }
}

void MetastoreLock::Await() {
  Backoff backoff({.retries = INT64_MAX,
                   .min_wait = Milliseconds(10),
                   .max_wait = std::min(options_.lease / 5, Milliseconds(1'000)),
                   .total_timeout = options_.timeout},
                  runtime_);
  do {
    heard_at_ = runtime_.clock->Monotonic();
    MetastoreReply reply = client_.Ask("check_lock", AboutLock(id_));  // It counts as a heartbeat.
    const int64_t state = reply.value[2].number();
    if (state == kLockAcquired) return;
    if (state != kLockWaiting) {
      Fail(ErrorKind::kUnavailable, "the Hive Metastore at {} dropped our request to lock {}.{}: {}", client_.place(),
           database_, table_, reply.message);
    }
    RemoveAbandoned();
  } while (backoff.Wait());

  std::string holder = "another writer";
  const std::vector<ThriftValue> locks = LocksOnTable();
  const auto first =
      std::ranges::min_element(locks, {}, [](const ThriftValue& lock) { return lock[shown_lock::kId].number(); });
  if (first != locks.end()) {
    holder =
        Format("the lock {} from {}", (*first)[shown_lock::kId].number(), Quote((*first)[shown_lock::kHost].text()));
  }
  Fail(ErrorKind::kUnavailable, "{} keeps {}.{} locked in the Hive Metastore at {}", holder, database_, table_,
       client_.place());
}

std::vector<ThriftValue> MetastoreLock::LocksOnTable() {
  using V = ThriftValue;
  const V request = V::Struct({{1, V::Text(database_)}, {2, V::Text(table_)}});
  return client_.ValueOf(client_.Ask("show_locks", V::Struct({{1, request}})), "list locks")[1].items();
}

// Our own last heartbeat tells the time by the server's clock.
void MetastoreLock::RemoveAbandoned() {
  const std::vector<ThriftValue> locks = LocksOnTable();
  const auto ours =
      std::ranges::find(locks, id_, [](const ThriftValue& lock) { return lock[shown_lock::kId].number(); });
  if (ours == locks.end()) return;
  for (const ThriftValue& lock : locks) {
    const std::optional<int64_t> lease = LeaseOfAgent(lock[shown_lock::kAgent].text());
    const int64_t heard_at = lock[shown_lock::kLastHeartbeat].number();
    if (!lease || heard_at <= 0 || (*ours)[shown_lock::kLastHeartbeat].number() - heard_at <= *lease) continue;
    Log(LogLevel::kNotice, Format("removing a lock on {}.{} that a Calve on {} has abandoned", database_, table_,
                                  Quote(lock[shown_lock::kHost].text())));
    Unlock(lock[shown_lock::kId].number());
  }
}

void MetastoreLock::Heartbeat() {
  constexpr int16_t kNoSuchLock = 1;
  try {
    const Milliseconds now = runtime_.clock->Monotonic();
    const MetastoreReply reply = client_.Ask("heartbeat", AboutLock(id_));
    // After so long a silence, another Calve may be about to remove it.
    const bool has_lapsed = runtime_.clock->Monotonic() - heard_at_.load() > options_.lease;
    if (reply.thrown == kNoSuchLock || has_lapsed) is_lost_ = true;
    if (reply.thrown == 0) heard_at_ = now;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): IsHeld() sees that the heartbeat has aged.
  }
}

bool MetastoreLock::IsHeld() {
  const auto is_recent = [&] { return runtime_.clock->Monotonic() - heard_at_.load() < options_.lease / 2; };
  if (!is_lost_ && !is_recent()) Heartbeat();
  return !is_lost_ && is_recent();
}

// One that is gone already is no error.
void MetastoreLock::Unlock(int64_t id) { client_.Ask("unlock", AboutLock(id)); }

void MetastoreLock::Release() noexcept {
  try {
    if (id_ != 0) Unlock(id_);
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("{}.{} stays locked until the lock expires: {}", database_, table_, error.what()));
  }
}

}  // namespace calve
