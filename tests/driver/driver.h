#pragma once

#include <functional>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "data/arrow_schema.h"
#include "spec/data_file.h"
#include "table/change/file_changes.h"

// The program through which Python tests reach the library. Each line in is {"op": NAME, ...}; each line out is
// {"result": ...} or {"error": MESSAGE, "kind": KIND}.
namespace calve::driver {

using Json = nlohmann::json;

// One request's arguments. It names its "table" in the "catalog" with the given properties.
class Request {
 public:
  explicit Request(Json body) : body_(std::move(body)) {}

  bool Has(const std::string& name) const { return body_.contains(name) && !body_[name].is_null(); }
  const Json& operator[](const std::string& name) const { return body_.at(name); }
  std::string Text(const std::string& name) const { return body_.at(name); }

  template <typename T>
  T Get(const std::string& name, T fallback = {}) const {
    return Has(name) ? body_[name].get<T>() : std::move(fallback);
  }

  template <typename T>
  std::optional<T> Optional(const std::string& name) const {
    return Has(name) ? std::optional(body_[name].get<T>()) : std::nullopt;
  }

  // The table as it is now. It need not exist for the second.
  Table LoadTable() const;
  Table LoadOrPlanTable() const;

  // Commits the change and gives the id of the table's newest snapshot. If the request has "hold", gives instead a
  // number under which a later "commit" request finds the change.
  Json Submit(Table table, Change change) const;

 private:
  Json body_;
};

using Handler = std::function<Json(const Request&)>;

// A handler that plans a change on the request's table and submits it.
Handler Submitting(std::function<Change(const Request&, const Table&)> plan);

// Each file of handlers defines one of these.
struct Handlers {
  Handlers(std::initializer_list<std::pair<const char*, Handler>> handlers);
};

// From "branch", "summary" and "stage_only"; and from "where".
SnapshotTarget SnapshotTargetOf(const Request& request);
Expression WhereOf(const Request& request, const Table& table);

// From an array of rows in the form of `calve scan --output json`. A missing column takes its write default.
Batch BatchFromJson(const Json& rows, const Schema& schema);
Value ValueFromJson(const Json& value, const Type& type);

// Arrays of objects with the names of DataFile's members. Bounds are in hex.
Json FilesToJson(const std::vector<DataFile>& files, const TableMetadata& table);
std::vector<DataFile> FilesFromJson(const Json& files, const TableMetadata& table);

}  // namespace calve::driver
