#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "spec/ddl.h"
#include "spec/properties.h"
#include "stream/columns/column.h"
#include "stream/format/datum.h"

namespace calve {

// A committed column that would have to be rewritten to hold a value.
struct RetypeNeed {
  FieldId id = 0;
  std::string path;
  Type type;
  bool is_automatic = false;  // It was inferred as a long, and the value is a number.
};

// Why a record is bad.
struct Refusal {
  std::string reason;
  std::optional<RetypeNeed> retype;
};

using Verdict = std::optional<Refusal>;

template <typename... Args>
Verdict Refuse(fmt::format_string<Args...> format, Args&&... args) {
  return Refusal{.reason = Format(format, std::forward<Args>(args)...)};
}

// The table property that lists the long columns which were inferred.
inline constexpr std::string_view kInferredLongsProperty = "calve.inferred-longs";

// Table properties that say how a stream's records were read. docs/formats.md describes them.
inline constexpr std::string_view kEnvelopesProperty = "calve.envelopes";
inline constexpr std::string_view kSourceTableProperty = "calve.source-table";
inline constexpr std::string_view kKeyProperty = "calve.key";
inline constexpr std::string_view kOrderByProperty = "calve.order-by";
inline constexpr std::string_view kMetadataProperty = "calve.metadata";
inline constexpr std::string_view kUnavailableValueProperty = "calve.unavailable-value";

// Where inference starts from.
struct InferenceBasis {
  Schema schema;  // The table's; empty for a new one.
  int format_version = 2;
  FieldId last_column_id = 0;
  Properties properties;

  // Names of partition fields. A new column of such a name would make the table unreadable to other engines.
  std::vector<std::string> reserved_names;

  ColumnList declared;

  // Paths of the columns that are partitioned by time. They keep the type of their first value, so that one stray
  // value is a bad record and does not make the whole column useless.
  std::vector<std::string> time_columns;

  std::vector<std::string> key;  // None means the schema's identifier fields.
  std::string order_by;
  bool has_had_rows = false;
  bool is_closed = false;  // No column is added or widened.
  FormatOptions format;
};

// The one owner of a stream's schema and field ids. It learns from records one at a time, in source order, so what it
// arrives at does not depend on threads or chunks. For one thread at a time.
class Inference {
 public:
  // A declared type or a key that contradicts the table is a kUsage error.
  explicit Inference(const InferenceBasis& basis);

  // Changes the columns so that they hold `record`; or else changes nothing and says why the record is bad.
  Verdict Learn(const Datum& record);

  // The same for a record that may lack required columns, as a delete does.
  Verdict LearnPart(const Datum& record);

  // The same for the columns of a source that has types: it adds those that are missing, as they are.
  Verdict Adopt(const std::vector<Field>& fields);

  // As Adopt(), for a source whose types change as it runs: it also widens the columns that were not declared.
  Verdict Follow(const std::vector<Field>& fields);

  // The records are change events. `key` becomes the table's unless it has one.
  Verdict UseEnvelopes(const std::vector<std::string>& key);

  // Rows have come from this table of the source.
  void NoteSourceTable(const std::string& name);

  // Refuses a record that lacks its key or version. A version with no key is a kUsage error.
  Verdict CheckKey(const Datum& record) const;

  // Undoes all that `learn` did if it gives a refusal. Calls may nest.
  Verdict AllOrNothing(const std::function<Verdict()>& learn);

  // It follows the changes, and unlike layout() copies nothing.
  ColumnsView view() const { return {.columns = columns_, .keying = keying_, .format = *format_}; }

  // The top-level keys that have had no value, and so have no column.
  std::vector<std::string> ValuelessColumns() const;

  // The same object until the columns change.
  const std::shared_ptr<const Layout>& layout();

  // Rows have been written under the present layout.
  void NoteRowsWritten();

  // Whether rows that were written would come out differently now.
  bool rows_are_stale() const { return rows_are_stale_; }

  // The written rows have been thrown away.
  void ForgetRows();

  // The checkpoint is on its way to the table, so its types are no longer tentative. Logs what was surprising in them.
  void Settle();

  // What the table's properties must remember about the columns.
  const Properties& properties() const { return properties_; }

 private:
  Verdict LearnValue(int32_t index, const Datum& value);
  Verdict LearnFirstValue(int32_t index, const Datum& value);
  Verdict LearnStruct(int32_t index, const Datum& object);
  Verdict LearnMap(int32_t index, const Datum& value);
  Verdict LearnScalar(int32_t index, const Scalar& scalar);
  Verdict Mismatch(int32_t index, const Datum& value) const;

  Verdict AddKey(int32_t parent, std::string_view key, const std::function<bool(std::string_view)>& is_other_key);
  Verdict GiveId(int32_t index);
  void Retype(int32_t index, Type type);
  void WidenTentative(int32_t index, const Scalar& scalar);

  // In inference_basis.cc.
  Verdict AdoptFields(int32_t parent, const std::vector<Field>& fields);
  Verdict AdoptField(int32_t index, const Field& field);
  void NoteInferredLongs();
  void Declare(int32_t parent, const Field& field, const ColumnList& declared);
  void Reconcile(int32_t index, const Field& field, const ColumnList& declared);

  // In inference_keys.cc.
  void StartKey(const InferenceBasis& basis);
  Verdict BindKey();
  Verdict CheckKeyIsInTable() const;
  std::vector<FieldId> KeyIds() const;
  void NoteKeying();

  int32_t AddColumn(int32_t parent, ColumnRule rule);
  void AddTree(int32_t parent, const Field& field);
  ColumnRule& Edit(int32_t index);
  std::string PathOf(int32_t index) const;
  std::string NoteKey(int32_t index) const;

  // What Learn() must put back if the record turns out to be bad.
  struct Undo {
    size_t columns = 0;
    size_t notices = 0;
    FieldId last_id = 0;
    bool rows_are_stale = false;
    Keying keying;
    std::vector<std::pair<int32_t, ColumnRule>> rules;
    std::vector<std::string> paths;
  };
  void RollBack();

  std::vector<Column> columns_;
  int format_version_;
  bool is_closed_;
  FieldId last_id_;
  std::set<std::string> paths_;
  std::set<std::string> time_columns_;
  Properties properties_;
  std::vector<std::string> notices_;
  Keying keying_;
  std::shared_ptr<const FormatOptions> format_;
  Undo undo_;
  bool is_learning_ = false;   // Inside AllOrNothing().
  bool is_partial_ = false;    // Inside LearnPart().
  bool is_following_ = false;  // Inside Follow().

  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<const Schema> schema_;
  std::shared_ptr<const Layout> written_layout_;
  bool rows_are_stale_ = false;
};

}  // namespace calve
