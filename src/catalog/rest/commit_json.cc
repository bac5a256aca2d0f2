#include "catalog/rest/commit_json.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "catalog/rest/session.h"
#include "spec/codec/update_json.h"

namespace calve {
namespace {

// The schemas, specs or sort orders of a table while a commit adds to them. Servers differ on adding one that the table
// has already: Java's then forgets which was added last. So such a one is not sent, and is selected by its id.
template <typename Part>
class AddedParts {
 public:
  explicit AddedParts(std::vector<Part> known) : known_(std::move(known)) {}

  // Gives the part its id. False if it is not new.
  template <typename IsSame>
  bool Add(Part& part, int32_t lowest_id, const IsSame& is_same) {
    part.id = lowest_id;
    for (const Part& other : known_) {
      if (is_same(other, part)) {
        last_ = other.id;
        return false;
      }
      if (other.id < INT32_MAX) part.id = std::max(part.id, other.id + 1);
    }
    known_.push_back(part);
    last_ = kLastAdded;
    return true;
  }

  void Resolve(int32_t& id) const {
    if (id == kLastAdded) id = last_;
  }

 private:
  std::vector<Part> known_;
  int32_t last_ = kLastAdded;
};

std::vector<Schema> SchemasOf(const TableMetadata& table) {
  std::vector<Schema> schemas;
  schemas.reserve(table.schemas.size());
  for (const auto& schema : table.schemas) schemas.push_back(*schema);
  return schemas;
}

std::vector<Update> PortableUpdates(std::vector<Update> updates, const TableMetadata& base) {
  const bool adds_schema =
      std::ranges::any_of(updates, [](const Update& each) { return std::holds_alternative<update::AddSchema>(each); });
  AddedParts<Schema> schemas(adds_schema ? SchemasOf(base) : std::vector<Schema>());
  AddedParts<PartitionSpec> specs(base.specs);
  AddedParts<SortOrder> orders(base.sort_orders);
  const auto same_fields = [](const auto& a, const auto& b) { return a.fields == b.fields; };

  std::vector<Update> sent;
  for (Update& change : updates) {
    auto* const schema = std::get_if<update::AddSchema>(&change);
    if (schema != nullptr && !schemas.Add(schema->schema, 0, std::mem_fn(&Schema::SameColumns))) continue;
    auto* const spec = std::get_if<update::AddSpec>(&change);
    if (spec != nullptr && !specs.Add(spec->spec, 0, same_fields)) continue;
    if (auto* add = std::get_if<update::AddSortOrder>(&change)) {
      if (!orders.Add(add->order, 1, same_fields)) continue;
      if (add->order.fields.empty()) add->order.id = 0;
    }
    if (auto* set = std::get_if<update::SetCurrentSchema>(&change)) schemas.Resolve(set->schema_id);
    if (auto* set = std::get_if<update::SetDefaultSpec>(&change)) specs.Resolve(set->spec_id);
    if (auto* set = std::get_if<update::SetDefaultSortOrder>(&change)) orders.Resolve(set->order_id);
    if (const auto* remove = std::get_if<update::RemoveSnapshots>(&change)) {
      // Older Java servers take one at a time.
      for (const SnapshotId id : remove->ids) sent.emplace_back(update::RemoveSnapshots{{id}});
      continue;
    }
    sent.push_back(std::move(change));
  }
  return sent;
}

// Java's server drops a ref with its snapshot instead of refusing, and does not check the sequence number of a snapshot
// that has no parent. Either is harmless while no ref has moved.
bool NeedsRefsUnmoved(const Update& change) {
  const auto* add = std::get_if<update::AddSnapshot>(&change);
  return std::holds_alternative<update::RemoveSnapshots>(change) || (add != nullptr && !add->snapshot->parent_id);
}

void PinEveryRef(std::vector<Requirement>& requirements, const TableMetadata& base) {
  auto unpinned = base.refs;
  for (const Requirement& requirement : requirements) {
    if (const auto* pinned = std::get_if<require::RefAt>(&requirement)) unpinned.erase(pinned->name);
  }
  for (const auto& [name, ref] : unpinned)
    requirements.emplace_back(require::RefAt{.name = name, .snapshot_id = ref.snapshot_id});
}

}  // namespace

void WriteCommitJson(JsonWriter& out, const TableName& name, const CommitRequest& request, const TableMetadata* base,
                     const Properties& defaults) {
  std::vector<Requirement> requirements = request.requirements;
  const TableMetadata nothing;
  std::vector<Update> updates =
      PortableUpdates(request.updates, base != nullptr && !IsCreation(request) ? *base : nothing);
  if (IsCreation(request)) {
    requirements = {require::Absent{}};  // Java's server takes no other beside it.
    const auto first_set = std::ranges::find_if(
        updates, [](const Update& each) { return std::holds_alternative<update::SetProperties>(each); });
    if (!defaults.empty()) updates.emplace(first_set, update::SetProperties{defaults});
  } else if (base != nullptr && std::ranges::any_of(updates, NeedsRefsUnmoved)) {
    PinEveryRef(requirements, *base);
  }
  WriteIdentifierJson(out.BeginObject().Key("identifier"), name);
  out.ArrayMember("requirements", requirements, WriteRequirementJson);
  out.ArrayMember("updates", updates, WriteUpdateJson).EndObject();
}

bool IsCreation(const CommitRequest& request) {
  return std::ranges::any_of(request.requirements,
                             [](const Requirement& each) { return std::holds_alternative<require::Absent>(each); });
}

}  // namespace calve
