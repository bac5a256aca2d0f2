#include "server/routes/call.h"

#include <utility>

#include "catalog/names.h"
#include "catalog/rest/session.h"

namespace calve {
namespace {

Namespace CheckedParts(Namespace parts) {
  if (parts.empty()) RefuseWith(fault::kBadRequest, "a namespace needs at least one level");
  for (const std::string& part : parts) {
    if (!IsUtf8(part)) RefuseWith(fault::kBadRequest, "the name {} is not UTF-8", Quote(part));
  }
  FolderFor("", parts);
  return parts;
}

}  // namespace

std::string Call::Body() const {
  // Before a client is known, it gets no more room than credentials take.
  constexpr int64_t kMostAnonymousBytes = int64_t{64} << 10;
  const bool is_own_limit = client != nullptr || service.most_body_bytes <= kMostAnonymousBytes;
  const int64_t limit = is_own_limit ? service.most_body_bytes : kMostAnonymousBytes;
  std::optional<std::string> body = request.read_body(limit);
  if (!body) {
    RefuseWith(fault::kTooLarge, "the request's body is over the limit of {}{}", FormatByteSize(limit),
               is_own_limit ? ". The server's --max-body-size raises it" : "");
  }
  return *std::move(body);
}

std::unique_ptr<JsonDocument> Call::Json() const {
  const std::string body = Body();
  try {
    return std::make_unique<JsonDocument>(body);
  } catch (const Error& error) {
    throw error.At("the request's body");
  }
}

void Call::NoteChange(const TableName& table) const {
  if (service.upkeep) service.upkeep->NoteChange(table);
}

OutgoingResponse JsonResponse(std::string json) {
  return {.content_type = "application/json", .body = std::move(json)};
}

OutgoingResponse NoContent() { return {.status = 204}; }

Namespace NamespaceFromText(std::string_view text) { return CheckedParts(Split(text, '\x1F')); }

Namespace NamespaceFromJson(const JsonView& json) { return CheckedParts(ReadNamespaceJson(json)); }

TableName NameIn(Namespace space, std::string_view name) {
  return {.space = std::move(space), .name = CheckedParts({std::string(name)}).front()};
}

TableName NameFromJson(const JsonView& identifier) {
  return NameIn(NamespaceFromJson(identifier.Get("namespace")), identifier.Get("name").String());
}

void RefuseNoNamespace(const Namespace& space) {
  RefuseWith(fault::kNoNamespace, "Namespace does not exist: {}", NamespaceToString(space));
}

void RefuseNoTable(const TableName& name) { RefuseWith(fault::kNoTable, "Table does not exist: {}", ToString(name)); }

void RefuseNoView(const TableName& name) { RefuseWith(fault::kNoView, "View does not exist: {}", ToString(name)); }

Properties RequireNamespace(const Call& call, const Namespace& space) {
  try {
    return call.catalog().NamespaceProperties(space);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    RefuseNoNamespace(space);
  }
}

void RequireFreeName(const Call& call, const TableName& name, EntryKind kind) {
  RequireNamespace(call, name.space);
  const auto refuse = [&](EntryKind holder, std::string_view noun) {
    RefuseWith(fault::kExists, "{} {}already exists: {}", noun, holder == kind ? "" : "with same name ",
               ToString(name));
  };
  if (call.catalog().Current(name)) refuse(EntryKind::kTable, "Table");
  if (call.catalog().LoadView(name)) refuse(EntryKind::kView, "View");
}

}  // namespace calve
