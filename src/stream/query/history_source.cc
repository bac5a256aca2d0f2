#include "stream/query/history_source.h"

#include <atomic>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "stream/progress/progress.h"
#include "stream/table_source/table_positions.h"
#include "table/changelog/change_cursor.h"
#include "table/changelog/consumer_tags.h"

namespace calve {

TopicPosition OffsetsAtHead(const Table& table, const std::string& stream, const std::string& topic) {
  const Snapshot* head = table.metadata().Head();
  Progress progress = ReadProgress(table.metadata());
  if (head != nullptr) progress = ReadProgressAt(table.metadata(), *head).value_or(std::move(progress));
  std::erase_if(progress, [&](const auto& entry) {
    return !entry.second.topics.contains(topic) || (!stream.empty() && entry.first != stream);
  });
  if (progress.empty() || head == nullptr) {
    Fail(ErrorKind::kUsage, "{} records no offsets in topic {}{}, so there is no telling where its history ends",
         table.Label(), topic, stream.empty() ? "" : " for stream " + Quote(stream));
  }
  if (progress.size() > 1) {
    Fail(ErrorKind::kUsage, "several streams have loaded topic {} into {}. Name one by 'scan.history.stream'", topic,
         table.Label());
  }
  const StreamProgress& only = progress.begin()->second;
  if (!only.doubt.empty()) Fail(ErrorKind::kConflict, "the offsets of {} are in doubt: {}", table.Label(), only.doubt);
  return only.topics.at(topic);
}

namespace {

class HistorySource final : public Source {
 public:
  HistorySource(TableFeed feed, std::string stream, std::vector<std::string> topics, std::unique_ptr<Source> rest,
                Table destination, const IngestOptions& options)
      : feed_(std::move(feed)),
        stream_(std::move(stream)),
        topics_(std::move(topics)),
        rest_(std::move(rest)),
        destination_(std::move(destination)),
        options_(options) {}

  ~HistorySource() override { Unpin(); }
  HistorySource(const HistorySource&) = delete;
  HistorySource& operator=(const HistorySource&) = delete;

  void BeginPass(PositionBook& positions) override {
    if (book_ == nullptr) Start(positions);
    is_past_history_ = !history_ || history_->ended();
    (is_past_history_ ? rest_ : history_)->BeginPass(positions);
  }

  std::optional<Chunk> Next(bool stopping) override {
    if (book_ == nullptr) return std::nullopt;
    if (is_past_history_) return rest_->Next(stopping);
    std::optional<Chunk> chunk = history_->Next(stopping);
    if (!chunk) return chunk;
    chunk->position_before = [this, position = std::move(chunk->position_before)](size_t left) {
      for (auto& [topic, offsets] : std::exchange(unrecorded_, {})) book_->EditTopic(topic) = std::move(offsets);
      return position(left);
    };
    return chunk;
  }

  bool ended() const override { return is_past_history_ && rest_->ended(); }

  void Mark(int64_t checkpoint) override {
    if (history_) history_->Mark(checkpoint);
    rest_->Mark(checkpoint);
    if (book_ != nullptr && !last_of_history_ && (is_past_history_ || IsWhole(*book_))) last_of_history_ = checkpoint;
  }

  void Release(int64_t checkpoint) override {
    committed_ = checkpoint;
    if (history_) history_->Release(checkpoint);
    rest_->Release(checkpoint);
    if (is_past_history_) Unpin();
  }

  void NoteCommitted(int64_t checkpoint) override {
    committed_ = checkpoint;
    rest_->NoteCommitted(checkpoint);
  }

  void ReportTo(IngestMonitor& monitor) override {
    monitor_ = &monitor;
    rest_->ReportTo(monitor);
  }

  void Rewind() override {
    rest_->Rewind();
    history_.reset();
    book_ = nullptr;
    unrecorded_.clear();
    last_of_history_.reset();
    is_past_history_ = false;
  }

 private:
  static std::optional<ChangeCursor> CursorIn(const PositionBook& positions) {
    for (const FilePosition& position : positions.all() | std::views::values) {
      if (IsTableSource(position.location) && !position.is_start()) return ParseCursor(position.cursor);
    }
    return std::nullopt;
  }

  static bool IsWhole(const PositionBook& positions) {
    const std::optional<ChangeCursor> cursor = CursorIn(positions);
    return cursor && !cursor->step;
  }

  void Start(PositionBook& positions) {
    const std::optional<ChangeCursor> cursor = CursorIn(positions);
    if (cursor && cursor->step) {
      feed_.until = cursor->step->to;
    } else if (cursor || !positions.topics().empty()) {
      book_ = &positions;
      return;
    } else {
      feed_.table.Refresh();
      for (const std::string& topic : topics_) unrecorded_[topic] = OffsetsAtHead(feed_.table, stream_, topic);
      feed_.until = feed_.table.metadata().Head()->id;
    }
    history_ = OpenTableFeed(feed_, destination_, options_);
    if (monitor_ != nullptr) history_->ReportTo(*monitor_);
    book_ = &positions;
  }

  // Once all of the history is committed, its snapshot may expire.
  void Unpin() noexcept {
    if (is_unpinned_ || !last_of_history_ || committed_ < *last_of_history_) return;
    is_unpinned_ = true;
    history_.reset();
    try {
      feed_.table.Refresh();
      ForgetConsumer(feed_.table, ConsumerOfStream(destination_, options_.stream));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run tries again.
    }
  }

  TableFeed feed_;
  std::string stream_;
  std::vector<std::string> topics_;
  std::unique_ptr<Source> rest_;
  Table destination_;
  const IngestOptions& options_;
  IngestMonitor* monitor_ = nullptr;

  std::unique_ptr<Source> history_;
  PositionBook* book_ = nullptr;
  TopicPositions unrecorded_;
  bool is_past_history_ = false;
  std::optional<int64_t> last_of_history_;  // A checkpoint with which all of it has been taken.
  std::atomic<int64_t> committed_ = 0;
  bool is_unpinned_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenHistorySource(TableFeed history, std::string stream, std::vector<std::string> topics,
                                          std::unique_ptr<Source> rest, const Table& destination,
                                          const IngestOptions& options) {
  return std::make_unique<HistorySource>(std::move(history), std::move(stream), std::move(topics), std::move(rest),
                                         destination, options);
}

}  // namespace calve
