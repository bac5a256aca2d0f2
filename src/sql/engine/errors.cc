#include "sql/engine/errors.h"

#include <algorithm>

#include "sql/text/place.h"

namespace calve {
namespace {

constexpr const char* kKindKey = "calve_kind";

std::string DetailOf(const duckdb::ErrorData& error, const char* key) {
  const auto found = error.ExtraInfo().find(key);
  return found == error.ExtraInfo().end() ? "" : found->second;
}

bool IsMissingTable(const duckdb::ErrorData& error) {
  return DetailOf(error, "error_subtype") == "MISSING_ENTRY" && DetailOf(error, "type") == "Table";
}

ErrorKind KindOf(const duckdb::ErrorData& error) {
  if (const auto kind = ParseInteger(DetailOf(error, kKindKey))) return static_cast<ErrorKind>(*kind);
  if (IsMissingTable(error)) return ErrorKind::kNotFound;
  using enum duckdb::ExceptionType;
  switch (error.Type()) {
    case PARSER:
    case SYNTAX:
    case BINDER:
    case CATALOG:
    case PERMISSION:
    case NOT_IMPLEMENTED:
    case PARAMETER_NOT_ALLOWED:
    case PARAMETER_NOT_RESOLVED:
      return ErrorKind::kUsage;
    case IO:
    case OUT_OF_MEMORY:
      return ErrorKind::kIo;
    case INTERRUPT:
      return ErrorKind::kUnavailable;
    default:
      return ErrorKind::kInvalid;
  }
}

// DuckDB's words, without its advice where that is wrong for Calve.
std::string ProblemOf(const duckdb::ErrorData& error) {
  const std::string_view message = error.RawMessage();
  if (IsMissingTable(error)) {
    return Format("there is no table or view {}. See SHOW TABLES", Quote(DetailOf(error, "name")));
  }
  if (error.Type() == duckdb::ExceptionType::INTERRUPT) return "the statement was interrupted";
  if (error.Type() == duckdb::ExceptionType::OUT_OF_MEMORY) {
    return Format("out of memory: {}. Raise --memory-limit, or lower --threads", message.substr(0, message.find('\n')));
  }
  if (const size_t advice =
          std::min({message.find("\n\nPlease try installing"), message.find("\nPlease try installing")});
      advice != std::string::npos) {
    return Format("{} Calve loads no DuckDB extensions", message.substr(0, advice));
  }
  return std::string(Trim(message));
}

}  // namespace

void ThrowIntoEngine(const Error& error, duckdb::optional_idx position) {
  duckdb::unordered_map<std::string, std::string> details{{kKindKey, std::to_string(static_cast<int>(error.kind()))}};
  if (position.IsValid()) details["position"] = std::to_string(position.GetIndex());
  // It travels as JSON, which must be UTF-8.
  std::string message = error.what();
  if (!IsUtf8(message)) std::ranges::replace_if(message, [](char byte) { return (byte & 0x80) != 0; }, '?');
  throw duckdb::Exception(details, duckdb::ExceptionType::EXECUTOR, message);
}

Error FromEngineError(const duckdb::ErrorData& error, const EngineText* statement) {
  // The engine asks for errors as JSON, so that DuckDB does not add the line of its own text to them.
  if (error.RawMessage().starts_with("{\"") && error.RawMessage().contains("\"exception_type\"")) {
    return FromEngineError(duckdb::ErrorData(error.RawMessage()), statement);
  }
  const std::string problem = ProblemOf(error);
  const std::optional<int64_t> position = ParseInteger(DetailOf(error, "position"));
  if (statement == nullptr || !position || ShowsPlace(problem)) return {KindOf(error), problem};
  size_t offset = std::min<size_t>(*position, statement->text.size());
  if (offset < statement->source_offsets.size()) offset = statement->source_offsets[offset];
  return {KindOf(error), DescribeFault(statement->source, std::min(offset, statement->source.text.size()), problem)};
}

}  // namespace calve
