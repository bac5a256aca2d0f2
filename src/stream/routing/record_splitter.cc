#include "stream/routing/record_splitter.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "stream/cdc/field_reader.h"
#include "stream/cdc/payload_reader.h"
#include "stream/decode/record_reader.h"
#include "stream/format/csv_rows.h"
#include "stream/source/kept_message.h"

namespace calve {
namespace {

// A name may have dots of its own, as a CSV header's may.
const Datum* FindInTree(const Datum& tree, std::string_view path) {
  for (const Datum& item : tree.items) {
    if (item.key == path) return &item;
    if (!item.key.empty() && path.starts_with(item.key) && path[item.key.size()] == '.') {
      return FindInTree(item, path.substr(item.key.size() + 1));
    }
  }
  return nullptr;
}

void MarkBad(RoutedRecord& record, std::string reason, std::string_view raw) {
  record.kind = RouteKind::kBad;
  record.text = std::move(reason);
  record.raw = raw;
}

}  // namespace

std::unique_ptr<RecordReader> ReaderFor(Framing framing) {
  if (framing == Framing::kCsv) return MakeCsvReader();
  if (framing == Framing::kTextLines) return MakeTextReader();
  return framing == Framing::kRows ? MakeRowReader() : MakeJsonReader();
}

std::shared_ptr<const InputFormat> LetterFormatOf(const Origin& origin, const Message& message) {
  auto format = std::make_shared<InputFormat>(*origin.format);
  format->message = std::make_shared<KeptMessage>(KeptMessage::Of(origin.partition.value(), message));
  return format;
}

class RecordSplitter::State {
 public:
  State(std::string field, const FormatOptions& format)
      : field_(std::move(field)), payloads_(format.payloads), reader_(field_) {}

  void SplitMessages(SplitChunk& split) {
    const Chunk& chunk = split.chunk;
    split.lines = std::ssize(chunk.messages);
    split.records.resize(chunk.messages.size());
    for (size_t index = 0; index < chunk.messages.size(); ++index) {
      const Message& message = chunk.messages[index];
      RoutedRecord& record = split.records[index];
      record.offset = index;
      record.lines = static_cast<int64_t>(index);
      if (field_.empty()) continue;
      message.value ? RouteValue(*message.value, record) : RouteTombstone(message, record);
      if (record.kind == RouteKind::kBad) record.format = LetterFormatOf(*chunk.origin, message);
    }
    has_value_ = false;
  }

  void SplitRecords(SplitChunk& split) {
    const Chunk& chunk = split.chunk;
    const auto add_too_large = [&](size_t offset, int64_t lines) {
      split.records.push_back(
          {.offset = offset,
           .lines = lines,
           .kind = RouteKind::kTooLarge,
           .text = Format("the record is longer than the limit of {}, which --max-record-size raises",
                          FormatByteSize(ProcessLimits().record_bytes))});
    };
    if (chunk.is_cut) {
      add_too_large(0, 0);
      return;
    }
    const std::unique_ptr<RecordReader> reader = ReaderFor(chunk.origin->format->framing);
    reader->Open(chunk, 0);
    while (reader->Next()) {
      if (!chunk.rows && std::ssize(reader->Raw()) > ProcessLimits().record_bytes) {
        add_too_large(reader->offset(), reader->lines());
      } else {
        split.records.push_back({.offset = reader->offset(), .lines = reader->lines()});
        RouteRecord(*chunk.origin->format, *reader, split.records.back());
      }
    }
    split.lines = reader->lines();
  }

 private:
  std::string WhyNoValue(std::string_view raw) const {
    return Format("there is no string, number or boolean in {} to route by: {}", Quote(field_), Quote(raw));
  }

  bool ReadJson(std::string_view json, RoutedRecord& record) {
    record.text = reader_.Read(json).value_or("");
    return !record.text.empty();
  }

  void RouteValue(std::string_view bytes, RoutedRecord& record) {
    const Verdict refusal = value_.Open(bytes, payloads_.get(), true);
    has_value_ = !refusal;
    if (refusal) {
      MarkBad(record, refusal->reason, bytes);
    } else if (!ReadJson(value_.text(), record)) {
      MarkBad(record, tree_.Parse(value_.text()).value_or(WhyNoValue(value_.text())), bytes);
    }
  }

  void RouteTombstone(const Message& message, RoutedRecord& record) {
    if (message.key && !key_.Open(*message.key, payloads_.get(), true) && ReadJson(key_.text(), record)) return;
    record.kind = RouteKind::kNowhere;
    // After an envelope it only repeats a delete.
    if (!has_value_ || operation_.Raw(value_.text())) return;
    record.text = Format("a tombstone whose key has no {} names no table, so it deletes nothing", Quote(field_));
  }

  void RouteRecord(const InputFormat& format, RecordReader& reader, RoutedRecord& record) {
    const bool is_json = format.framing != Framing::kCsv && format.framing != Framing::kTextLines;
    if (is_json && ReadJson(reader.Raw(), record)) return;
    Datum tree;
    if (const Verdict refusal = reader.Parse(tree)) {
      MarkBad(record, refusal->reason, reader.Raw());
      return;
    }
    using Constant = decltype(format.constants)::value_type;
    if (const Datum* found = FindInTree(tree, field_)) {
      const bool is_scalar = !found->is_container() && found->HasValue();
      if (is_scalar) record.text = found->value.spelling.value_or(found->value.text);
    } else if (const auto folder = std::ranges::find(format.constants, field_, &Constant::first);
               folder != format.constants.end()) {
      record.text = folder->second.value_or("");
    }
    if (record.text.empty()) MarkBad(record, WhyNoValue(reader.Raw()), reader.Raw());
  }

  std::string field_;
  std::shared_ptr<PayloadDecoder> payloads_;
  FieldReader reader_;
  FieldReader operation_{"op"};
  PayloadReader value_;
  PayloadReader key_;
  bool has_value_ = false;  // `value_` is open on an earlier message of the chunk.
  JsonTreeParser tree_;
};

RecordSplitter::RecordSplitter(std::string field, const FormatOptions& format)
    : state_(std::make_unique<State>(std::move(field), format)) {}

RecordSplitter::~RecordSplitter() = default;

void RecordSplitter::Split(SplitChunk& split) {
  split.size = split.chunk.size();
  if (split.chunk.origin->partition) {
    state_->SplitMessages(split);
  } else if (split.chunk.is_preamble) {
    split.lines = CountLineEnds(split.chunk.text);
  } else {
    state_->SplitRecords(split);
  }
}

}  // namespace calve
