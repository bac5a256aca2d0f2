#pragma once

#include <string>
#include <string_view>

#include "catalog/catalog.h"

// What every catalog does alike with names.
namespace calve {

// The name's parts, the table's last.
Namespace PartsOf(const TableName& name);

// `root` with a folder for each part. A part that is not a plain folder name is a kUsage error, so the result never
// lies outside `root`.
std::string FolderFor(std::string root, const Namespace& parts);

[[noreturn]] void FailNoNamespace(const Namespace& space);
[[noreturn]] void FailNoTable(const TableName& name);
[[noreturn]] void FailNoView(const TableName& name);
[[noreturn]] void FailNamespaceNotEmpty(const Namespace& space);
[[noreturn]] void FailNameTaken(const TableName& name);

// A table inside another's folder would be deleted as that one's orphan files.
[[noreturn]] void FailTableAndNamespace(const Namespace& parts);

}  // namespace calve
