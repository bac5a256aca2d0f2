#include <span>

#include "stream/decode/json_row_parser.h"
#include "stream/decode/record_reader.h"
#include "stream/source/kept_message.h"

namespace calve {
namespace {

class MessageReader : public RecordReader {
 public:
  void Open(const Chunk& chunk, size_t from) override {
    first_ = next_ = from;
    size_ = chunk.size();
    if (const KeptMessage* kept = chunk.origin->format->message.get()) {
      retried_ = kept->WithValue(chunk.text.substr(0, chunk.text.size() - 1));
      messages_ = {&retried_, 1};
      partition_ = &kept->partition;
    } else {
      messages_ = chunk.messages;
      partition_ = &chunk.origin->partition.value();
    }
  }

  bool Next() override {
    const bool has_more = next_ < messages_.size();
    MoveTo(has_more ? next_ : size_, static_cast<int64_t>(next_ - first_));
    if (has_more) message_ = &messages_[next_++];
    return has_more;
  }

  std::string_view Raw() override { return message_->value.value_or(""); }

  std::optional<RawRecord> Payload() override {
    return RawRecord{.value = message_->value, .message = message_, .partition = partition_};
  }

  bool Append(ColumnBuilder& root) override { return !Raw().empty() && rows_.Append(Raw(), root); }
  int64_t nested_cells() const override { return rows_.cells(); }

  Verdict Parse(Datum& record) override {
    if (Raw().empty()) return Refuse("the message's value is empty");
    if (std::optional<std::string> fault = tree_.Parse(Raw())) {
      const char* advice = Raw().starts_with('\0') ? ". If it is Avro, give --schema-registry"
                                                   : ". If the messages are not JSON, give --format";
      return Refuse("{}{}", *fault, Trim(Raw()).starts_with('{') ? "" : advice);
    }
    record = std::move(tree_.root());
    return std::nullopt;
  }

 private:
  std::span<const Message> messages_;
  const TopicPartition* partition_ = nullptr;
  const Message* message_ = nullptr;
  Message retried_;
  size_t first_ = 0;
  size_t next_ = 0;
  size_t size_ = 0;
  JsonRowParser rows_;
  JsonTreeParser tree_;
};

// Each message is one row.
class CsvMessageReader final : public MessageReader {
 public:
  explicit CsvMessageReader(std::shared_ptr<const InputFormat> format)
      : line_{.origin = std::make_shared<Origin>(Origin{.format = std::move(format)})} {}

  bool Append(ColumnBuilder& root) override { return OpenRow() && csv_->Append(root); }

  Verdict Parse(Datum& record) override {
    return OpenRow() ? csv_->Parse(record) : Refuse("the message is not one row of CSV: {}", Quote(Raw()));
  }

 private:
  bool OpenRow() {
    line_.text = Raw();
    csv_->Open(line_, 0);
    return csv_->Next() && Trim(line_.text.substr(csv_->offset() + csv_->Raw().size())).empty();
  }

  Chunk line_;
  std::unique_ptr<RecordReader> csv_ = MakeCsvReader();
};

}  // namespace

std::unique_ptr<RecordReader> MakeMessageReader(const FormatOptions& options) {
  if (options.message_csv) return std::make_unique<CsvMessageReader>(options.message_csv);
  return std::make_unique<MessageReader>();
}

}  // namespace calve
