#include "stream/pipeline.h"

#include <algorithm>
#include <utility>

#include "stream/source/byte_stream.h"

namespace calve {

Pipeline::Pipeline(Source& source, PositionBook& positions, Destination& destination, Runtime runtime,
                   int64_t memory_limit, IngestMonitor& monitor)
    : source_(source),
      positions_(positions),
      destination_(destination),
      runtime_(std::move(runtime)),
      monitor_(monitor) {
  const int threads = runtime_.executor->concurrency();
  const int64_t most_cells = std::clamp<int64_t>(memory_limit / threads / 128, 1 << 14, 1 << 22);
  for (int i = 0; i < threads; ++i) decoders_.push_back(std::make_unique<Decoder>(most_cells));
}

Round Pipeline::Run(RoundPlan plan) {
  plan_ = std::move(plan);
  round_ = {};
  next_ticket_ = turn_ = 0;
  no_more_jobs_ = source_is_done_ = false;
  layout_ = destination_.inference().layout();
  room_ = plan_.records;
  // What was read ahead in a file can be read again, and might take thousands of checkpoints.
  const auto is_of_file = [](const Job& job) { return !job.error && job.chunk.origin->file; };
  if (plan_.stopping() && std::erase_if(backlog_, is_of_file) > 0) has_dropped_jobs_ = true;

  runtime_.executor->ParallelFor(decoders_.size(), [&](size_t index) {
    try {
      Work(*decoders_[index]);
    } catch (...) {
      const std::scoped_lock lock(turn_mutex_);
      failed_ = true;
      turn_changed_.notify_all();
      throw;
    }
  });
  backlog_.prepend_range(std::exchange(left_over_, {}));
  round_.is_last = source_is_done_ && backlog_.empty();
  round_.is_complete = round_.is_last && source_.ended() && !has_dropped_jobs_;
  round_.must_replay |= destination_.inference().rows_are_stale();
  return std::move(round_);
}

void Pipeline::Work(Decoder& decoder) {
  while (std::optional<Job> job = NextJob()) {
    std::unique_lock lock(turn_mutex_);
    const std::shared_ptr<const Layout> layout = layout_;
    const int64_t room = room_;
    lock.unlock();
    Piece guess = job->error ? Piece() : decoder.Decode(job->chunk, layout, room);
    if (!guess.misfit_follows) Transform(guess);
    if (!WaitForTurn(job->ticket)) return;
    const Writing write = TakeTurn(*job, std::move(guess), decoder);
    EndTurn();
    if (write) write();
  }
}

bool Pipeline::IsFull() {
  const std::scoped_lock lock(turn_mutex_);
  return failed_ || room_ == 0;
}

bool Pipeline::IsLate() const {
  return (plan_.deadline && runtime_.clock->Monotonic() >= *plan_.deadline) || (plan_.is_heavy && plan_.is_heavy());
}

std::optional<Pipeline::Job> Pipeline::NextJob() {
  const std::scoped_lock lock(source_mutex_);
  // Even the shortest interval lets one chunk through.
  if (no_more_jobs_ || IsFull() || (next_ticket_ > 0 && IsLate())) return std::nullopt;
  if (backlog_.empty()) {
    try {
      if (std::optional<Chunk> chunk = AwaitChunk()) backlog_.push_back({.chunk = *std::move(chunk)});
    } catch (const DamagedInput&) {
      throw;
    } catch (const Error& error) {
      backlog_.push_back({.error = error});
    }
  }
  no_more_jobs_ = backlog_.empty() || backlog_.front().error;
  if (backlog_.empty()) return std::nullopt;
  Job job = std::move(backlog_.front());
  backlog_.pop_front();
  job.ticket = next_ticket_++;
  return job;
}

// Nothing if the round ends first.
std::optional<Chunk> Pipeline::AwaitChunk() {
  for (bool idle = false;; idle = true) {
    const bool stopping = plan_.stopping();
    if (std::optional<Chunk> chunk = source_.Next(stopping)) return chunk;
    source_is_done_ = stopping || source_.ended();
    if (source_is_done_ || !WaitForTurn(next_ticket_) || IsFull() || (idle && IsLate())) return std::nullopt;
    if (idle && plan_.ends_when_idle) return std::nullopt;
    if (idle) runtime_.clock->Sleep(Milliseconds(10));
    source_.BeginPass(positions_);
    if (const std::optional<int64_t> bytes = source_.pass_bytes())
      monitor_.bytes_expected = monitor_.bytes_read + *bytes;
  }
}

bool Pipeline::WaitForTurn(int64_t ticket) {
  std::unique_lock lock(turn_mutex_);
  turn_changed_.wait(lock, [&] { return turn_ == ticket || failed_; });
  return !failed_;
}

void Pipeline::EndTurn() {
  const std::scoped_lock lock(turn_mutex_);
  layout_ = destination_.inference().layout();
  room_ = round_.was_interrupted() ? 0 : plan_.records - round_.records;
  ++turn_;
  turn_changed_.notify_all();
}

Verdict Pipeline::AdoptSchema(const Chunk& chunk) {
  if (!chunk.schema || chunk.schema == adopted_) return {};
  Inference& inference = destination_.inference();
  Verdict refusal = inference.Adopt(chunk.schema->fields);
  if (!refusal && chunk.position_before) refusal = inference.Follow(chunk.schema->fields);  // A table may widen.
  if (!refusal) adopted_ = chunk.schema;
  return refusal;
}

// `piece` was decoded before the turn, and stands if nothing has changed since. The chunk's last rows are returned, to
// be written after the turn.
Pipeline::Writing Pipeline::TakeTurn(Job& job, Piece piece, Decoder& decoder) {
  Inference& inference = destination_.inference();
  Chunk& chunk = job.chunk;
  while (!round_.was_interrupted() && round_.records < plan_.records) {
    if (job.error) {
      round_.error = job.error;
      return {};
    }
    const int64_t room = plan_.records - round_.records;
    if (const Verdict refusal = AdoptSchema(chunk)) {
      round_.error = Error(ErrorKind::kInvalid, Format("{}: {}", chunk.origin->name, refusal->reason));
      break;
    }
    if (piece.layout != inference.layout() || piece.records > room) {
      piece = decoder.Decode(chunk, inference.layout(), room);
    }
    std::optional<BadRecord> bad;
    if (piece.misfit_follows && piece.records < room) {
      bad = decoder.Teach(chunk, piece.extent.size, room - piece.records, inference);
      if (piece.layout != inference.layout()) continue;
    }
    Transform(piece);
    if (piece.query_error) {
      round_.error = piece.query_error->At(chunk.origin->name);
      break;
    }
    Writing write = Admit(chunk, piece);
    if (bad) Reject(chunk, *std::move(bad));
    if (chunk.size() == 0) return write;
    if (write) write();
    piece = {};
  }
  left_over_.push_back(std::move(job));
  return {};
}

void Pipeline::Take(Chunk& chunk, Extent extent, int64_t records) {
  // Of a typed format, only the whole file has a size.
  const bool counts_file = chunk.rows && chunk.ends_file && extent.size == chunk.size() && records > 0;
  monitor_.bytes_read += chunk.rows ? (counts_file ? chunk.origin->file.value().size : 0) : chunk.BytesOf(extent.size);
  monitor_.records_read += records;
  round_.records += records;
  chunk.Take(extent.size, extent.lines, records > 0, positions_);
}

void Pipeline::Reject(Chunk& chunk, BadRecord bad) {
  std::optional<RetypeNeed>& retype = bad.refusal.retype;
  if (retype && plan_.failed_retypes.contains(retype->path)) {
    retype->type = Primitive(TypeId::kString);
  } else if (retype && retype->is_automatic && plan_.may_retype) {
    round_.retype = retype;
    return;
  }
  const Origin& origin = *chunk.origin;
  const FilePosition& at = origin.taken.position();
  const bool is_message = origin.partition.has_value();
  Letter letter{.source = origin.name,
                .line = is_message ? chunk.messages.front().offset : at.lines + 1,
                .position = is_message   ? chunk.messages.front().offset
                            : chunk.rows ? at.lines
                                         : at.bytes,
                .reason = bad.refusal.reason + (retype ? destination_.RetypeAdvice(*retype) : ""),
                .raw = std::move(bad.raw),
                .format = std::move(bad.format)};
  if (origin.locate) origin.locate(letter.line, letter.position);
  if (plan_.reject && !bad.is_too_large) {
    plan_.reject(letter);
    ++round_.bad_records;
    Take(chunk, bad.extent, 1);
    return;
  }
  round_.error = Error(ErrorKind::kInvalid, Format("{}, {} {}: {}", letter.source,
                                                   is_message   ? "offset"
                                                   : chunk.rows ? "row"
                                                                : "line",
                                                   letter.line, letter.reason));
  round_.error_is_bad_record = true;
}

Pipeline::Writing Pipeline::Admit(Chunk& chunk, const Piece& piece) {
  Take(chunk, piece.extent, piece.records);
  if (piece.results) return AdmitResults(*piece.results);
  if (piece.records == 0 || (!piece.rows && !piece.changes)) return {};

  // Reading goes on to the checkpoint's end all the same, so that one replay has all the types right.
  round_.must_replay = round_.must_replay || destination_.inference().rows_are_stale() || !destination_.Target();
  if (round_.must_replay) return {};
  destination_.inference().NoteRowsWritten();
  if (piece.changes && plan_.admit) return plan_.admit(destination_.Target(), piece.rows, piece.changes);
  if (!piece.rows) return {};
  return [this, target = destination_.Target(), rows = piece.rows] { plan_.write(target, rows); };
}

void Pipeline::Transform(Piece& piece) const {
  const StreamQuery* query = destination_.query();
  if (query == nullptr || !piece.rows || piece.results || piece.query_error) return;
  try {
    piece.results = piece.records > 0 ? query->transform(piece.rows) : std::vector<QueryRows>();
  } catch (const Error& error) {
    piece.query_error = error;
  }
}

Pipeline::Writing Pipeline::AdmitResults(const std::vector<QueryRows>& results) {
  std::vector<Writing> writings;
  for (const QueryRows& part : results) {
    if (plan_.gather) {
      plan_.gather(part.rows);
    } else if (part.changes) {
      writings.push_back(plan_.admit(destination_.Target(), part.rows, part.changes));
    } else {
      writings.emplace_back([this, target = destination_.Target(), rows = part.rows] { plan_.write(target, rows); });
    }
  }
  return [writings = std::move(writings)] {
    for (const Writing& write : writings) write();
  };
}

}  // namespace calve
