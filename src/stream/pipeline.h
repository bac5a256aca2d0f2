#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "stream/dead_letters/letters.h"
#include "stream/decode/decoder.h"
#include "stream/destination.h"
#include "stream/source/source.h"

namespace calve {

struct RoundPlan {
  int64_t records = 0;                   // At most, bad ones included.
  std::optional<Milliseconds> deadline;  // On the monotonic clock.
  bool ends_when_idle = false;           // With no deadline.
  std::function<bool()> stopping;

  // Called from several threads at once.
  std::function<void(const std::shared_ptr<const WriteTarget>&, const Batch&)> write;

  // For the pieces of a keyed table, if given. Called in source order; what it returns is called as `write` is.
  std::function<std::function<void()>(std::shared_ptr<const WriteTarget>, Batch, std::shared_ptr<const Changes>)> admit;

  // If given, takes a query's rows in place of the two above, in source order.
  std::function<void(const Batch&)> gather;

  // Ends the round as its deadline would. Called from several threads.
  std::function<bool()> is_heavy;

  // Takes the bad records, in order. Without it, the first ends the round.
  std::function<void(const Letter&)> reject;

  // Whether a number that an inferred column cannot hold ends the round for a retype, and is not a bad record.
  bool may_retype = true;

  // Columns that turned out not to fit the number type that they would need.
  std::set<std::string> failed_retypes;
};

// What was read for one checkpoint.
struct Round {
  int64_t records = 0;
  int64_t bad_records = 0;  // Among them.

  // Some rows were not written, or were written under a type that has changed since. All must be read again.
  bool must_replay = false;

  bool is_last = false;      // The source has ended, or was told to stop.
  bool is_complete = false;  // It has ended, and all that it gave has been taken.

  // What else stopped the reading. The records before it are good.
  std::optional<Error> error;
  bool error_is_bad_record = false;
  std::optional<RetypeNeed> retype;

  bool was_interrupted() const { return error || retype; }
};

// The parallel writers. Each takes a chunk and decodes it, then waits for its turn, which comes in source order. In its
// turn a writer teaches the schema, cuts the checkpoint and moves the positions. Only then are its rows written, so no
// row past a bad record or the checkpoint's end ever reaches a file.
class Pipeline {
 public:
  Pipeline(Source& source, PositionBook& positions, Destination& destination, Runtime runtime, int64_t memory_limit,
           IngestMonitor& monitor);

  // A throw leaves the pipeline unfit for more.
  Round Run(RoundPlan plan);

 private:
  struct Job {
    int64_t ticket = 0;
    Chunk chunk;
    std::optional<Error> error;  // The source failed, and this takes the place of a chunk.
  };
  using Writing = std::function<void()>;  // Null if there is nothing to write.

  void Work(Decoder& decoder);
  std::optional<Job> NextJob();
  std::optional<Chunk> AwaitChunk();
  bool IsFull();
  bool IsLate() const;
  bool WaitForTurn(int64_t ticket);
  Verdict AdoptSchema(const Chunk& chunk);
  Writing TakeTurn(Job& job, Piece piece, Decoder& decoder);
  Writing Admit(Chunk& chunk, const Piece& piece);
  void Transform(Piece& piece) const;
  Writing AdmitResults(const std::vector<QueryRows>& results);
  void Take(Chunk& chunk, Extent extent, int64_t records);
  void Reject(Chunk& chunk, BadRecord bad);
  void EndTurn();

  Source& source_;
  PositionBook& positions_;
  Destination& destination_;
  Runtime runtime_;
  IngestMonitor& monitor_;
  std::vector<std::unique_ptr<Decoder>> decoders_;
  RoundPlan plan_;

  // Guarded by source_mutex_.
  std::mutex source_mutex_;
  std::deque<Job> backlog_;  // Read in an earlier round, but past its end.
  int64_t next_ticket_ = 0;
  bool no_more_jobs_ = false;
  bool source_is_done_ = false;
  bool has_dropped_jobs_ = false;

  // Touched only by the writer whose turn it is, as are the positions and the destination.
  Round round_;
  std::deque<Job> left_over_;
  std::shared_ptr<const Schema> adopted_;

  // Guarded by turn_mutex_. The last two are what writers may know outside their turn.
  std::mutex turn_mutex_;
  std::condition_variable turn_changed_;
  int64_t turn_ = 0;
  bool failed_ = false;
  std::shared_ptr<const Layout> layout_;
  int64_t room_ = 0;  // For records in this round.
};

}  // namespace calve
