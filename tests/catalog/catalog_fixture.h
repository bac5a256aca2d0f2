#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.h"
#include "catalog/config.h"
#include "spec/ddl.h"
#include "storage/local_storage.h"

namespace calve {

// The kind of error that `work` throws, if any.
inline std::optional<ErrorKind> FailureOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

// A warehouse that does not exist yet, and short ways to change tables in it.
class CatalogFixture : public testing::Test {
 protected:
  ~CatalogFixture() override { std::filesystem::remove_all(warehouse); }

  CatalogConfig Config(const std::string& type) const {
    return {.name = "default",
            .properties = {{"type", type}, {"uri", "sqlite:///" + database}, {"warehouse", warehouse}}};
  }

  std::shared_ptr<Catalog> Open(const std::string& type) const { return OpenCatalog(Config(type), runtime); }

  CommitResult Create(Catalog& catalog, const TableName& name, Properties properties = {}) const {
    const TableDefinition definition{.schema = {.fields = ParseColumnList("id BIGINT").fields},
                                     .properties = std::move(properties)};
    return catalog.Commit(
        name,
        {.requirements = {require::Absent{}},
         .updates = CreationUpdates(definition, runtime.random->Uuid(), catalog.SiteFor(name).location)},
        nullptr);
  }

  static CommitResult Set(Catalog& catalog, const TableName& name, const std::string& key,
                          const TableVersion* known = nullptr) {
    return catalog.Commit(name, {.updates = {update::SetProperties{{{key, "set"}}}}}, known);
  }

  static TableVersion Current(Catalog& catalog, const TableName& name) {
    std::optional<TableVersion> table = catalog.Load(name, nullptr);
    if (!table) Fail(ErrorKind::kNotFound, "no table {}", ToString(name));
    return *std::move(table);
  }

  int CountMetadataFiles() const {
    int count = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(warehouse)) {
      count += entry.path().native().ends_with(".metadata.json") ? 1 : 0;
    }
    return count;
  }

  Runtime runtime = SystemRuntime(4);
  std::shared_ptr<Storage> disk = LocalStorage();
  std::string warehouse = disk->Canonical(testing::TempDir() + "calve-" + runtime.random->Uuid());
  std::string database = warehouse + "/catalog.db";
  TableName events{.space = {"demo"}, .name = "events"};
};

}  // namespace calve
