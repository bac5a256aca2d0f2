#include "stream/registry/avro_json.h"

#include <arrow/util/base64.h>

#include <cmath>
#include <utility>

#include "avro/decoder.h"
#include "base/error.h"
#include "base/json_writer.h"
#include "base/limits.h"

namespace calve {
namespace {

class AvroTranscriber {
 public:
  explicit AvroTranscriber(std::string_view bytes) : in_(bytes) {}

  size_t remaining() const { return in_.remaining(); }

  void Write(const AvroShape& shape, JsonWriter& out) {
    const avro::Node& node = *shape.node;
    Spend(shape.name.size());
    if (shape.is_text) {
      JsonWriter text;
      WritePlain(node, 0, text);
      out.String(text.Finish());
    } else if (shape.is_uuid) {
      const std::string hex = ToHex(in_.Fixed(node.size));
      out.String(Join({hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4), hex.substr(20)}, "-"));
    } else if (node.kind == avro::Kind::kUnion) {
      const AvroShape& branch = shape.parts[in_.Index(shape.parts.size())];
      const bool is_member = shape.is_choice && branch.node->kind != avro::Kind::kNull;
      if (is_member) out.BeginObject().Key(branch.name);
      Write(branch, out);
      if (is_member) out.EndObject();
    } else {
      WriteValue(node, out, [&](size_t part, const avro::Node& /*type*/) { Write(shape.parts[part], out); });
    }
  }

 private:
  void WritePlain(const avro::Node& node, int32_t depth, JsonWriter& out) {
    if (depth > ProcessLimits().nesting) {
      Fail(ErrorKind::kInvalid, "a value is nested too deeply. Raise the limit with --max-nesting");
    }
    if (node.kind == avro::Kind::kUnion) {
      WritePlain(*node.branches[in_.Index(node.branches.size())], depth, out);
      return;
    }
    Spend(0);
    WriteValue(node, out, [&](size_t part, const avro::Node& type) {
      if (!node.fields.empty()) Spend(node.fields[part].name.size());
      WritePlain(type, depth + 1, out);
    });
  }

  // Of any type but a union.
  template <typename WritePart>
  void WriteValue(const avro::Node& node, JsonWriter& out, const WritePart& write_part) {
    if (node.kind == avro::Kind::kArray) {
      out.BeginArray();
      in_.ForEachItem([&] { write_part(0, *node.items); });
      out.EndArray();
    } else if (node.kind == avro::Kind::kMap) {
      out.BeginObject();
      in_.ForEachItem([&] {
        out.Key(in_.Bytes());
        write_part(0, *node.items);
      });
      out.EndObject();
    } else if (!node.fields.empty()) {
      out.BeginObject();
      for (size_t part = 0; part < node.fields.size(); ++part) {
        out.Key(node.fields[part].name);
        write_part(part, *node.fields[part].type);
      }
      out.EndObject();
    } else {
      WriteScalar(node, out);
    }
  }

  void WriteScalar(const avro::Node& node, JsonWriter& out) {
    switch (node.kind) {
      case avro::Kind::kBoolean:
        out.Bool(in_.Boolean());
        break;
      case avro::Kind::kInt:
        out.Long(in_.Int());
        break;
      case avro::Kind::kLong:
        out.Long(in_.Long());
        break;
      case avro::Kind::kFloat:  // Spelled as a double, so that it stays the same number in a column of either type.
        WriteFloating(in_.Float(), out);
        break;
      case avro::Kind::kDouble:
        WriteFloating(in_.Double(), out);
        break;
      case avro::Kind::kBytes:
      case avro::Kind::kFixed:
        out.String(arrow::util::base64_encode(node.kind == avro::Kind::kFixed ? in_.Fixed(node.size) : in_.Bytes()));
        break;
      case avro::Kind::kString:
        out.String(in_.Bytes());
        break;
      case avro::Kind::kEnum: {
        const std::string& symbol = node.symbols[in_.Index(node.symbols.size())];
        Spend(symbol.size());
        out.String(symbol);
        break;
      }
      default:  // A record with no field says only that it is there.
        out.Raw(node.kind == avro::Kind::kRecord ? "true" : "null");
    }
  }

  static void WriteFloating(double number, JsonWriter& out) {
    if (!std::isfinite(number)) {
      out.String(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
      return;
    }
    std::string text = Format("{}", number);
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    out.Raw(text);
  }

  // Names and nulls take no bytes in Avro, so a short message could otherwise stand for any amount of JSON.
  void Spend(size_t name_bytes) {
    constexpr int64_t kBytesPerValue = 4;
    room_ -= static_cast<int64_t>(name_bytes) + kBytesPerValue;
    if (room_ < 0) Fail(ErrorKind::kInvalid, "it has more values than --max-record-size allows");
  }

  avro::Decoder in_;
  int64_t room_ = ProcessLimits().record_bytes;
};

}  // namespace

std::string AvroToJson(const AvroShape& shape, std::string_view bytes) {
  AvroTranscriber transcriber(bytes);
  JsonWriter json;
  json.Reserve((bytes.size() * 4) + 256);
  transcriber.Write(shape, json);
  if (const size_t rest = transcriber.remaining(); rest > 0) {
    Fail(ErrorKind::kInvalid, "the value is followed by {}", Plural(static_cast<int64_t>(rest), "more byte"));
  }
  return json.Finish();
}

}  // namespace calve
