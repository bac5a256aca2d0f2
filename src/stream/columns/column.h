#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "spec/schema.h"
#include "stream/format/datum.h"
#include "stream/format/input_format.h"

namespace calve {

// What a column accepts.
struct ColumnRule {
  Field field;  // Without children. Its id is 0 while the column has had no value and so is not in the schema.

  bool tentative = false;     // Inferred and not yet committed, so its type may still change to any other.
  bool declared = false;      // Named in --schema, which permits conversions that would otherwise be guesses.
  bool json_text = false;     // Holds any value, as JSON.
  bool takes_any = false;     // A string column that also takes numbers and booleans, as their text.
  bool past_double = false;   // A tentative long that holds an integer which a double cannot.
  bool may_round = false;     // A float or double of which the user has been told that it drops digits.
  bool held_empty = false;    // Had [] or {} before its first value.
  bool only_blank = false;    // A tentative string that has had only blank cells, so any type may still come.
  bool retypable = false;     // A long that was inferred, and so may be rewritten as another number.
  bool ignored = false;       // It never has a value: whatever the records hold there is passed over.
  bool rows_written = false;  // Rows of this checkpoint have been written under this rule.

  bool exists() const { return field.id != 0; }
  TypeId type() const { return field.type.id; }
};

// The form of a key or column name under which the two are matched.
std::string MatchName(std::string_view name);

// The member of an object that a column of this name would take, or null. A path may have dots.
const Datum* FindByName(const Datum& object, std::string_view name);
const Datum* FindByPath(const Datum& object, std::string_view path);

// Columns refer to each other by their index in one vector, where the record itself is the first.
struct Column {
  static constexpr int32_t kNone = -1;

  ColumnRule rule;
  int32_t parent = kNone;
  std::vector<int32_t> children;

  // Of a struct: positions in `children`.
  std::map<std::string, int32_t, std::less<>> by_name;
  std::multimap<std::string, int32_t, std::less<>> by_match_name;

  // The position of the child of that name; or else of the only one that differs by case or outer spaces; or kNone.
  int32_t FindChild(std::string_view key) const;
};

// What tells a keyed table's rows apart, and orders their changes.
struct Keying {
  std::vector<std::string> names;  // None unless the table is known to be keyed.
  std::string order_by;
  bool enveloped = false;  // The table has taken change events.
  bool is_fresh = false;   // It has no row, so its key's columns can still be made required.

  // The one table that Canal's rows have come from; kSeveralTables; or empty before the first.
  static constexpr std::string_view kSeveralTables = "*";
  std::string source_table;

  // Indexes of columns, once they exist. The key has all or none.
  std::vector<int32_t> key_columns;
  int32_t order_column = Column::kNone;

  bool is_bound() const { return !key_columns.empty() && (order_by.empty() || order_column != Column::kNone); }
};

// What decides how a record is read, whether in a layout or still in the making.
struct ColumnsView {
  const std::vector<Column>& columns;
  const Keying& keying;
  const FormatOptions& format;

  // The top-level column that takes this key, if it has had a value.
  const Column* FindColumn(std::string_view key) const;

  // Whether the table holds plain records with these keys, which are then no sign of an envelope.
  bool KeepsAsColumns(std::initializer_list<std::string_view> keys) const;
};

// The columns at one moment. Decoders on every thread share it.
struct Layout {
  std::vector<Column> columns;
  std::shared_ptr<const Schema> schema;  // The same object for as long as the schema is the same.
  Keying keying;
  std::shared_ptr<const FormatOptions> format;

  ColumnsView view() const { return {.columns = columns, .keying = keying, .format = *format}; }
};

// Whether Inference::Follow() would have nothing to add or widen.
bool HasColumnsFor(const std::vector<Column>& columns, const std::vector<Field>& fields, int32_t parent = 0);

// The column with the children that exist.
Field ToField(const std::vector<Column>& columns, int32_t index);

}  // namespace calve
