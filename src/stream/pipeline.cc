#include "stream/pipeline.h"

#include <algorithm>
#include <utility>

namespace calve {

// Of the memory limit, open files get a half. The rest is for chunks, decoded pieces and the program itself.
Pipeline::Pipeline(Source& source, PositionBook& positions, Destination& destination, Runtime runtime,
                   int64_t memory_limit, IngestMonitor& monitor)
    : source_(source),
      positions_(positions),
      destination_(destination),
      runtime_(std::move(runtime)),
      memory_limit_(memory_limit),
      monitor_(monitor) {
  const int threads = runtime_.executor->concurrency();
  const int64_t most_cells = std::clamp<int64_t>(memory_limit / threads / 128, 1 << 14, 1 << 22);
  for (int i = 0; i < threads; ++i) decoders_.push_back(MakeJsonDecoder(most_cells));
}

Round Pipeline::Run(RoundLimits limits) {
  limits_ = std::move(limits);
  round_ = {};
  next_ticket_ = turn_ = 0;
  no_more_jobs_ = source_is_done_ = false;
  layout_ = destination_.inference().layout();
  room_ = limits_.records;

  WriterPool writers(runtime_, memory_limit_ / 2);
  runtime_.executor->ParallelFor(decoders_.size(), [&](size_t index) {
    try {
      Work(*decoders_[index], writers);
    } catch (...) {
      const std::scoped_lock lock(turn_mutex_);
      failed_ = true;
      turn_changed_.notify_all();
      throw;
    }
  });
  backlog_.prepend_range(std::exchange(left_over_, {}));
  round_.is_last = source_is_done_ && backlog_.empty();
  round_.must_replay |= destination_.inference().rows_are_stale();
  if (!round_.must_replay) round_.files = writers.Close();
  return std::move(round_);
}

void Pipeline::Work(Decoder& decoder, WriterPool& writers) {
  while (std::optional<Job> job = NextJob()) {
    std::unique_lock lock(turn_mutex_);
    const std::shared_ptr<const Layout> layout = layout_;
    const int64_t room = room_;
    lock.unlock();
    Piece guess = job->error ? Piece() : decoder.Decode(job->chunk, layout, room);
    if (!WaitForTurn(job->ticket)) return;
    const Rows rows = TakeTurn(*job, std::move(guess), decoder, writers);
    EndTurn();
    if (rows.batch) writers.Write(rows.target, rows.batch);
  }
}

bool Pipeline::IsFull() {
  const std::scoped_lock lock(turn_mutex_);
  return failed_ || room_ == 0;
}

bool Pipeline::IsLate() const { return limits_.deadline && runtime_.clock->Monotonic() >= *limits_.deadline; }

std::optional<Pipeline::Job> Pipeline::NextJob() {
  const std::scoped_lock lock(source_mutex_);
  // Even the shortest interval lets one chunk through.
  if (no_more_jobs_ || IsFull() || (next_ticket_ > 0 && IsLate())) return std::nullopt;
  if (backlog_.empty()) {
    try {
      if (std::optional<Chunk> chunk = AwaitChunk()) backlog_.push_back({.chunk = *std::move(chunk)});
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
    const bool stopping = limits_.stopping();
    if (std::optional<Chunk> chunk = source_.Next(stopping)) return chunk;
    source_is_done_ = stopping || source_.ended();
    if (source_is_done_ || !WaitForTurn(next_ticket_) || IsFull() || (idle && IsLate())) return std::nullopt;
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
  room_ = round_.error ? 0 : limits_.records - round_.records;
  ++turn_;
  turn_changed_.notify_all();
}

// `piece` was decoded before the turn, and stands if nothing has changed since. The chunk's last rows are returned, to
// be written after the turn.
Pipeline::Rows Pipeline::TakeTurn(Job& job, Piece piece, Decoder& decoder, WriterPool& writers) {
  Inference& inference = destination_.inference();
  Chunk& chunk = job.chunk;
  while (!round_.error && round_.records < limits_.records) {
    if (job.error) {
      round_.error = job.error;
      return {};
    }
    const int64_t room = limits_.records - round_.records;
    if (piece.layout != inference.layout() || piece.records > room) {
      piece = decoder.Decode(chunk, inference.layout(), room);
    }
    std::optional<std::string> refusal;
    if (piece.misfit_follows && piece.records < room) {
      refusal = decoder.Teach(chunk, piece.bytes, room - piece.records, inference);
      if (piece.layout != inference.layout()) continue;
      if (!refusal) refusal = "the record repeats a map key, or has more values than --max-record-size allows";
    }
    Rows rows = Admit(chunk, piece);
    if (refusal) {
      const int64_t line = chunk.origin->taken.position().lines + 1;
      round_.error = Error(ErrorKind::kInvalid, Format("{}, line {}: {}", chunk.origin->name, line, *refusal));
      round_.error_is_bad_record = true;
    }
    if (chunk.text.empty()) return rows;
    if (rows.batch) writers.Write(rows.target, rows.batch);
    piece = {};
  }
  left_over_.push_back(std::move(job));
  return {};
}

Pipeline::Rows Pipeline::Admit(Chunk& chunk, const Piece& piece) {
  Origin& origin = *chunk.origin;
  origin.taken.Add(chunk.text.substr(0, piece.bytes), piece.lines);
  chunk.text.remove_prefix(piece.bytes);
  if (origin.file) {
    if (chunk.ends_file && chunk.text.empty()) {
      origin.taken.position().size = origin.file->size;
      origin.taken.position().modified_ns = origin.file->modified_ns;
    }
    positions_.Set(origin.taken.position());
  }
  round_.records += piece.records;
  monitor_.records_read += piece.records;
  monitor_.bytes_read += static_cast<int64_t>(piece.bytes);
  if (piece.records == 0) return {};

  // Reading goes on to the checkpoint's end all the same, so that one replay has all the types right.
  round_.must_replay = round_.must_replay || destination_.inference().rows_are_stale() || !destination_.Target();
  if (round_.must_replay) return {};
  destination_.inference().NoteRowsWritten();
  return {.target = destination_.Target(), .batch = piece.rows};
}

}  // namespace calve
