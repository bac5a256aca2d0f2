#pragma once

#include <utility>

#include "catalog/catalog.h"

namespace calve {

// Hands everything but commits to a real catalog.
class ForwardingCatalog : public Catalog {
 public:
  explicit ForwardingCatalog(std::shared_ptr<Catalog> real) : real_(std::move(real)) {}

  std::string Describe() const override { return real_->Describe(); }
  std::vector<Namespace> ListNamespaces(const Namespace& parent) override { return real_->ListNamespaces(parent); }
  std::vector<TableName> ListTables(const Namespace& space) override { return real_->ListTables(space); }
  bool CreateNamespace(const Namespace& space) override { return real_->CreateNamespace(space); }
  bool DropNamespace(const Namespace& space) override { return real_->DropNamespace(space); }
  std::optional<TableVersion> Load(const TableName& name, const TableVersion* known) override {
    return real_->Load(name, known);
  }
  TableSite SiteFor(const TableName& name) override { return real_->SiteFor(name); }
  bool DropTable(const TableName& name) override { return real_->DropTable(name); }
  void RenameTable(const TableName& from, const TableName& to) override { real_->RenameTable(from, to); }
  void RegisterTable(const TableName& name, const std::string& location) override {
    real_->RegisterTable(name, location);
  }

 protected:
  const std::shared_ptr<Catalog>& real() const { return real_; }

 private:
  std::shared_ptr<Catalog> real_;
};

}  // namespace calve
