#include "driver/driver.h"

#include <array>
#include <iostream>
#include <map>

#include "base/error.h"
#include "catalog/config.h"
#include "table/change/file_changes.h"

namespace calve::driver {
namespace {

std::map<std::string, Handler>& AllHandlers() {
  static std::map<std::string, Handler> handlers;
  return handlers;
}

std::vector<Change>& HeldChanges() {
  static std::vector<Change> changes;
  return changes;
}

std::shared_ptr<Catalog> CatalogOf(const Request& request) {
  return OpenCatalog({.name = "default", .properties = request["catalog"].get<Properties>()}, SystemRuntime());
}

// Several held changes make one commit.
Json CommitHeld(const Request& request) {
  std::vector<Change> changes;
  for (const size_t number : request["held"]) changes.push_back(HeldChanges().at(number));
  return request.Submit(request.LoadOrPlanTable(), Transaction(std::move(changes)));
}

// An attempt at held changes that gets no further than one that another writer beats.
Json RehearseHeld(const Request& request) {
  Attempt attempt(request.LoadTable(), 1);
  for (const size_t number : request["held"]) HeldChanges().at(number)(attempt);
  attempt.storage().Delete(attempt.scratch());
  return nullptr;
}

const Handlers kDriverHandlers = {{"commit", CommitHeld}, {"rehearse", RehearseHeld}};

Json Answer(const std::string& line) {
  constexpr std::array kKinds = {"usage",    "invalid", "not_found",   "already_exists",
                                 "conflict", "io",      "unavailable", "outcome_unknown"};
  try {
    const Request request(Json::parse(line));
    const auto handler = AllHandlers().find(request.Text("op"));
    if (handler == AllHandlers().end()) throw std::invalid_argument("no request named " + request.Text("op"));
    return {{"result", handler->second(request)}};
  } catch (const Error& error) {
    return {{"error", error.what()}, {"kind", kKinds.at(static_cast<size_t>(error.kind()))}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}, {"kind", "foreign"}};
  }
}

}  // namespace

Handlers::Handlers(std::initializer_list<std::pair<const char*, Handler>> handlers) {
  for (const auto& handler : handlers) Assert(AllHandlers().insert(handler).second, "requests have distinct names");
}

Handler Submitting(std::function<Change(const Request&, const Table&)> plan) {
  return [plan = std::move(plan)](const Request& request) {
    const Table table = request.LoadTable();
    return request.Submit(table, plan(request, table));
  };
}

Table Request::LoadTable() const {
  return Table::Load(CatalogOf(*this), ParseTableName(Text("table")), SystemRuntime());
}

Table Request::LoadOrPlanTable() const {
  return Table::LoadOrPlan(CatalogOf(*this), ParseTableName(Text("table")), SystemRuntime());
}

Json Request::Submit(Table table, Change change) const {
  if (Get("hold", false)) {
    HeldChanges().push_back(std::move(change));
    return HeldChanges().size() - 1;
  }
  Commit(table, change);
  const auto& snapshots = table.metadata().snapshots;
  return snapshots.empty() ? Json() : Json(snapshots.back()->id);
}

}  // namespace calve::driver

int main() {  // NOLINT(bugprone-exception-escape): the test that waits for a reply reports the end.
  using calve::driver::Json;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << calve::driver::Answer(line).dump(-1, ' ', false, Json::error_handler_t::replace) << '\n' << std::flush;
  }
}
