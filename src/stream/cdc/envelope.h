#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stream/columns/inference.h"
#include "stream/format/datum.h"
#include "stream/format/input_format.h"

// The envelopes of Debezium, Canal and Maxwell, in one form.
namespace calve {

// Each is Debezium's letter for it.
enum class RowAction : char { kNone = 0, kRead = 'r', kCreate = 'c', kUpdate = 'u', kDelete = 'd', kTruncate = 't' };

// It points into the record.
struct Envelope {
  RowAction action = RowAction::kNone;
  std::span<const Datum> rows;      // For a delete that leaves all to the message's key, one that is null.
  std::span<const Datum> old_rows;  // For an update: none, or for each row some of the columns that it had.
  std::string source_table;         // Of Canal, whose topics carry the DDL of other tables too.
  const Datum* mysql_types = nullptr;
  const Datum* key_names = nullptr;  // An array.
};

// The format whose envelope the record is, or kJson. `type_name` is that of its schema, if it has one.
FormatKind DetectEnvelope(const Datum& record, std::string_view type_name, const ColumnsView& table);

Verdict ReadEnvelope(FormatKind format, const Datum& record, Envelope& out);

}  // namespace calve
