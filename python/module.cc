// Binds include/calve, call for call. What makes it pleasant Python is in calve/.
#include <arrow/c/abi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <mutex>

#include "calve/calve.h"

namespace nb = nanobind;

namespace calve::api {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <typename Exported>
constexpr const char* kCapsuleName = std::is_same_v<Exported, ArrowSchema> ? "arrow_schema" : "arrow_array_stream";

template <typename Exported>
Exported* Inside(const nb::capsule& capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<Exported>);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<Exported*>(pointer);
}

template <typename Exported>
nb::capsule EmptyCapsule() {
  return {new Exported{}, kCapsuleName<Exported>, [](void* pointer) noexcept {
            const std::unique_ptr<Exported> exported(static_cast<Exported*>(pointer));
            if (exported->release != nullptr) exported->release(exported.get());
          }};
}

template <typename Exported>
nb::capsule NewCapsule(const Rows& rows, void (Rows::*fill)(Exported*) const) {
  const nb::capsule capsule = EmptyCapsule<Exported>();
  (rows.*fill)(Inside<Exported>(capsule));
  return capsule;
}

// Binds a method whose first argument is a stream.
template <typename Result, typename... Args>
auto TakingStream(Result (Table::*method)(ArrowArrayStream*, Args...) const) {
  return [method](const Table& table, const nb::capsule& rows, Args... args) {
    auto* stream = Inside<ArrowArrayStream>(rows);
    const nb::gil_scoped_release released;
    return (table.*method)(stream, args...);
  };
}

// A message may quote bytes that are not UTF-8.
nb::object Decoded(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("calve.errors").attr("BY_KIND")[static_cast<int>(error.kind())];
    PyErr_SetObject(type.ptr(), Decoded(error.what()).ptr());
  }
}

// Messages wait here for a thread of Python's. Were ours to take the GIL, one that holds it could not wait for them.
struct Messages {
  std::mutex mutex;
  std::deque<std::pair<bool, std::string>> waiting;
};

Messages& TheMessages() {
  static auto* messages = new Messages;  // Never destroyed, as a stream may outlive the module.
  return *messages;
}

void KeepMessage(bool is_warning, std::string_view text) {
  const std::scoped_lock lock(TheMessages().mutex);
  TheMessages().waiting.emplace_back(is_warning, text);
}

nb::list TakeMessages() {
  std::unique_lock lock(TheMessages().mutex);
  const auto taken = std::exchange(TheMessages().waiting, {});
  lock.unlock();
  nb::list messages;
  for (const auto& [is_warning, text] : taken) messages.append(nb::make_tuple(is_warning, Decoded(text)));
  return messages;
}

void CheckInterrupt() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  nb::module_::import_("calve._calls").attr("poll")();
}

void BindValues(nb::module_& module) {
  nb::class_<ScanOptions>(module, "ScanOptions")
      .def(nb::init<std::vector<std::string>, std::optional<std::string>, std::optional<int64_t>,
                    std::optional<int64_t>, std::optional<std::string>, std::optional<int64_t>>());
  nb::class_<TableOptions>(module, "TableOptions").def(nb::init<std::string, std::vector<std::string>, Properties>());
  nb::class_<RowCounts>(module, "RowCounts")
      .def_ro("inserted", &RowCounts::inserted)
      .def_ro("updated", &RowCounts::updated)
      .def_ro("deleted", &RowCounts::deleted);
  nb::class_<IngestResult>(module, "IngestResult")
      .def_ro("records", &IngestResult::records)
      .def_ro("bad_records", &IngestResult::bad_records)
      .def_ro("commits", &IngestResult::commits)
      .def_ro("keyed", &IngestResult::keyed)
      .def_ro("finished", &IngestResult::finished);
  nb::class_<MaintenanceStep>(module, "MaintenanceStep")
      .def_ro("name", &MaintenanceStep::name)
      .def_ro("summary", &MaintenanceStep::summary)
      .def_ro("counts", &MaintenanceStep::counts)
      .def_ro("details", &MaintenanceStep::details);
}

void BindRows(nb::module_& module) {
  nb::class_<Rows>(module, "Rows")
      .def("export_schema", [](const Rows& rows) { return NewCapsule(rows, &Rows::ExportSchema); })
      .def("export", [](const Rows& rows) { return NewCapsule(rows, &Rows::Export); })
      .def("load", &Rows::Load, WithoutGil())
      .def("count", &Rows::Count, WithoutGil())
      .def("json", &Rows::Json, WithoutGil());
}

void BindTable(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def("name", &Table::Name)
      .def("location", &Table::Location, WithoutGil())
      .def("snapshot_id", &Table::SnapshotId, WithoutGil())
      .def("properties", &Table::GetProperties, WithoutGil())
      .def("scan", &Table::Scan, WithoutGil())
      .def("inspect", &Table::Inspect, WithoutGil())
      .def("changes", &Table::Changes, WithoutGil())
      .def("append", TakingStream(&Table::Append))
      .def("overwrite", TakingStream(&Table::Overwrite))
      .def("upsert", TakingStream(&Table::Upsert))
      .def("delete", &Table::Delete, WithoutGil())
      .def("add_column", &Table::AddColumn, WithoutGil())
      .def("drop_column", &Table::DropColumn, WithoutGil())
      .def("rename_column", &Table::RenameColumn, WithoutGil())
      .def("widen_column", &Table::WidenColumn, WithoutGil())
      .def("set_properties", &Table::SetProperties, WithoutGil())
      .def("maintain", &Table::Maintain, WithoutGil());
}

Catalog Connect(const std::optional<std::string>& warehouse, const std::optional<std::string>& catalog,
                const std::optional<std::string>& config, const Properties& properties, int threads,
                int64_t memory_limit) {
  return Catalog({warehouse, catalog, config, properties, threads, memory_limit, CheckInterrupt});
}

Table CreateFromArrow(const Catalog& catalog, const std::string& name, const nb::capsule& columns,
                      const TableOptions& options) {
  auto* schema = Inside<ArrowSchema>(columns);
  const nb::gil_scoped_release released;
  return catalog.CreateTable(name, schema, options);
}

// The schema of a stream, which is left unread.
nb::capsule SchemaOfStream(const nb::capsule& rows) {
  auto* stream = Inside<ArrowArrayStream>(rows);
  const nb::capsule capsule = EmptyCapsule<ArrowSchema>();
  if (stream->release == nullptr || stream->get_schema(stream, Inside<ArrowSchema>(capsule)) != 0) {
    throw Error(ErrorKind::kInvalid, "the data gives no schema");
  }
  return capsule;
}

Rows RunSql(const Catalog& catalog, const std::string& text, const std::map<std::string, nb::capsule>& inputs) {
  std::map<std::string, ArrowArrayStream*> streams;
  for (const auto& [name, capsule] : inputs) streams[name] = Inside<ArrowArrayStream>(capsule);
  const nb::gil_scoped_release released;
  return catalog.Sql(text, streams);
}

void BindCatalog(nb::module_& module) {
  nb::class_<Catalog>(module, "Catalog")
      .def("describe", &Catalog::Describe)
      .def("list_namespaces", &Catalog::ListNamespaces, WithoutGil())
      .def("list_tables", &Catalog::ListTables, WithoutGil())
      .def("open_table", &Catalog::OpenTable, WithoutGil())
      .def("create_from_text",
           nb::overload_cast<const std::string&, const std::string&, const TableOptions&>(&Catalog::CreateTable,
                                                                                          nb::const_),
           WithoutGil())
      .def("create_from_arrow", CreateFromArrow)
      .def("drop_table", &Catalog::DropTable, WithoutGil())
      .def("ingest", &Catalog::Ingest, WithoutGil())
      .def("sql", RunSql);
  module.def("connect", Connect, WithoutGil());
}

}  // namespace
}  // namespace calve::api

NB_MODULE(_calve, module) {  // NOLINT: the macro's names and arguments are nanobind's.
  using namespace calve::api;
  nb::set_leak_warnings(false);  // Daemon threads keep their objects.
  nb::register_exception_translator(TranslateError);
  SetLogHandler(KeepMessage);
  module.def("version", Version).def("take_messages", TakeMessages).def("schema_of_stream", SchemaOfStream);
  BindValues(module);
  BindRows(module);
  BindTable(module);
  BindCatalog(module);
}
