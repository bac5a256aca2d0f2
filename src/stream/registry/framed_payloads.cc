#include "stream/registry/framed_payloads.h"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/error.h"
#include "base/json_reader.h"
#include "stream/registry/avro_json.h"

namespace calve {
namespace {

constexpr size_t kFrameBytes = 5;

// An id may be registered later, and garbage may hold any number of them.
constexpr Milliseconds kRefusalLife{10'000};
constexpr size_t kMostRefusals = 10'000;

uint32_t SchemaIdOf(std::string_view bytes) {
  uint32_t id = 0;
  for (const char byte : bytes.substr(1, kFrameBytes - 1)) id = (id << 8) | static_cast<uint8_t>(byte);
  return id;
}

// As the fields of one record, so that each can use the names that those before it define.
avro::Schema ParseTogether(const std::vector<std::string>& texts) {
  std::vector<std::string> fields;
  fields.reserve(texts.size());
  for (const std::string& text : texts) {
    fields.push_back(Format(R"({{"name":"part","type":{}}})", JsonDocument(text).root().Text()));
  }
  return avro::Schema(Format(R"({{"type":"record","name":"-","fields":[{}]}})", Join(fields, ",")));
}

struct AvroReading {
  explicit AvroReading(const std::vector<std::string>& texts)
      : types(ParseTogether(texts)),
        shape(ShapeOf(*types.root().fields.back().type)),
        schema(std::make_shared<const std::string>(ConnectSchemaOf(shape))) {}

  avro::Schema types;
  AvroShape shape;
  std::shared_ptr<const std::string> schema;
};

class FramedPayloads final : public PayloadDecoder {
 public:
  FramedPayloads(const RegistryOptions& options, const Runtime& runtime) : clock_(runtime.clock) {
    if (!options.http.base_url.empty()) client_.emplace(options, runtime);
  }

  // No schema has id 0, but a key that is a plain binary number often starts so.
  bool Takes(std::string_view bytes) const override {
    return bytes.size() >= kFrameBytes && bytes[0] == '\0' && SchemaIdOf(bytes) != 0;
  }

  std::optional<std::string> Decode(std::string_view bytes, DecodedPayload& out) override {
    const uint32_t id = SchemaIdOf(bytes);
    if (!client_) {
      return Format("it is framed for a schema registry, with schema id {}. Give --schema-registry URL", id);
    }
    if (!Find(id)) {
      if (std::optional<std::string> refusal = Learn(id)) return refusal;
    }
    bytes.remove_prefix(kFrameBytes);
    const AvroReading* avro = Find(id).value();
    try {
      out.json = avro != nullptr ? AvroToJson(avro->shape, bytes) : std::string(bytes);
      out.schema = avro != nullptr ? avro->schema : nullptr;
      return std::nullopt;
    } catch (const Error& error) {
      return Format("it is not Avro of schema id {}: {}", id, error.what());
    }
  }

 private:
  struct Refused {
    std::string reason;
    Milliseconds until;
  };

  std::optional<const AvroReading*> Find(uint32_t id) {
    const std::shared_lock lock(known_mutex_);
    const auto found = known_.find(id);
    return found != known_.end() ? std::optional<const AvroReading*>(found->second.get()) : std::nullopt;
  }

  std::optional<std::string> Learn(uint32_t id) {
    const std::scoped_lock fetching(fetch_mutex_);
    if (Find(id)) return std::nullopt;
    if (const auto old = refused_.find(id); old != refused_.end() && clock_->Monotonic() < old->second.until) {
      return old->second.reason;
    }
    try {
      const RegisteredSchema schema = client_->Fetch(id);
      if (schema.type != "AVRO" && schema.type != "JSON") {
        Fail(ErrorKind::kInvalid, "its type is {}, and only AVRO and JSON can be read", Quote(schema.type));
      }
      auto reading = schema.type == "AVRO" ? std::make_unique<const AvroReading>(schema.texts) : nullptr;
      const std::scoped_lock lock(known_mutex_);
      known_.emplace(id, std::move(reading));
      return std::nullopt;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound && error.kind() != ErrorKind::kInvalid) throw;
      if (refused_.size() >= kMostRefusals) refused_.clear();
      refused_[id] = {.reason = Format("schema id {} cannot be used: {}", id, error.what()),
                      .until = clock_->Monotonic() + kRefusalLife};
      return refused_[id].reason;
    }
  }

  std::shared_ptr<Clock> clock_;

  std::mutex fetch_mutex_;
  std::optional<RegistryClient> client_;
  std::map<uint32_t, Refused> refused_;

  std::shared_mutex known_mutex_;
  std::map<uint32_t, std::unique_ptr<const AvroReading>> known_;  // Null for a schema of JSON.
};

}  // namespace

std::shared_ptr<PayloadDecoder> MakeFramedPayloads(const RegistryOptions& options, const Runtime& runtime) {
  return std::make_shared<FramedPayloads>(options, runtime);
}

}  // namespace calve
