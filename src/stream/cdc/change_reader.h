#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/cdc/envelope.h"
#include "stream/cdc/message_key.h"
#include "stream/cdc/metadata.h"
#include "stream/cdc/placeholder.h"
#include "stream/format/changes.h"

namespace calve {

// One change, with its row as a plain JSON record.
struct SpelledChange {
  struct Span {
    size_t begin = 0;
    size_t size = 0;
  };

  ChangeKind kind = ChangeKind::kUpsert;
  Span row;
  Patch patch;  // Without its old key.
  std::optional<Span> old_key;
};

// The thorough way from a record to changes: for any envelope, for tombstones, and for records with a schema.
class ChangeReader {
 public:
  explicit ChangeReader(const FormatOptions& options);

  // Finds what the record is. It outlives the calls below.
  Verdict Open(const RawRecord& record, FormatKind format, const ColumnsView& table);

  // It is plain JSON, or malformed, and the rest of this class does not apply. Its tree, if Open() made one.
  bool is_plain() const { return is_plain_; }
  Datum* plain_tree() { return has_tree_ ? &tree_.root() : nullptr; }

  bool is_envelope() const { return IsEnvelope(dialect_); }
  RowAction action() const { return envelope_.action; }
  bool has_rows() const { return !envelope_.rows.empty(); }
  bool is_tombstone() const { return is_tombstone_; }

  // The source's table that its rows come from, where a truncate must be held against that. Otherwise empty.
  const std::string& source_table() const { return envelope_.source_table; }

  // The types that it states for its rows, or null.
  const std::shared_ptr<const SourceType>& row_type() const { return row_type_; }

  // The key that an envelope or its message names; empty if none.
  Verdict FindKeyNames(const ColumnsView& table, std::vector<std::string>& names);

  // Whether any column of its rows is one of the table's.
  bool SharesColumnWith(const ColumnsView& table) const;

  // Works out changes() and the metadata's text, under the table's columns.
  Verdict Spell(const ColumnsView& table);
  const std::vector<SpelledChange>& changes() const { return changes_; }
  std::string_view Text(SpelledChange::Span span) const { return {text_.data() + span.begin, span.size}; }  // Padded.
  bool has_respelled() const { return has_respelled_; }

  MetadataWriter& metadata() { return metadata_; }
  const Placeholder& placeholder() const { return placeholder_; }

 private:
  struct Member {
    std::string_view name;
    const Datum* value = nullptr;
    const SourceType* type = nullptr;
  };

  // In change_reader.cc.
  Verdict OpenAsOneColumn(FormatKind format);
  Verdict OpenJson(FormatKind format, const ColumnsView& table);
  void FindRowType();
  Verdict OpenKey(const ColumnsView& table);

  // In change_spelling.cc.
  Verdict SpellChanges(const ColumnsView& table);
  Verdict SpellTombstone(const ColumnsView& table);
  Verdict SpellTruncate(const Keying& keying);
  Verdict SpellUpsert(const Datum& row, const Datum* old_row, const ColumnsView& table);
  Verdict SpellDelete(const Datum& row, const Datum* old_row, const ColumnsView& table);
  Verdict SpellOldKey(const Datum& row, const ColumnsView& table, SpelledChange& change);
  Verdict GatherKey(const Datum& row, const Datum* old_row, const ColumnsView& table);
  Verdict AddFromMessageKey(const ColumnsView& table);
  void AddMember(const Datum* item, const SourceType* parent);
  Verdict WriteMembers(const ColumnsView& table, SpelledChange::Span& span);

  // In row_images.cc.
  Verdict SpellImages(const ColumnsView& table);
  Verdict SpellOldImage(const Datum& row, const Datum* old_row, const ColumnsView& table);
  Verdict SpellNewImage(const Datum& row, const Datum* old_row, const ColumnsView& table);
  Verdict SpellRemovalOfKey(const ColumnsView& table);
  Verdict WriteImage(bool removes, const ColumnsView& table);

  RawRecord record_;
  bool is_plain_ = false;
  bool has_tree_ = false;
  bool is_tombstone_ = false;
  bool has_key_ = false;  // key_ is open.
  FormatKind dialect_ = FormatKind::kJson;
  Envelope envelope_;
  std::shared_ptr<const SourceType> row_type_;

  PayloadReader payload_;
  JsonTreeParser tree_;
  Datum one_column_;
  std::string hex_;
  MessageKey key_;
  MessageKey old_key_;
  MetadataWriter metadata_;
  Placeholder placeholder_;
  std::string mysql_types_text_;
  std::string scratch_;
  std::shared_ptr<const SourceType> mysql_types_;

  std::vector<Member> members_;
  std::vector<SpelledChange> changes_;
  std::string text_;
  bool has_respelled_ = false;
};

}  // namespace calve
