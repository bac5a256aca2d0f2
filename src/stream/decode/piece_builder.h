#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stream/columns/column_builder.h"
#include "stream/format/changes.h"
#include "stream/format/input_format.h"

namespace calve {

// Gathers the rows and changes of records under one layout. A record's are kept or taken back together.
class PieceBuilder {
 public:
  explicit PieceBuilder(std::shared_ptr<const Layout> layout);

  const std::shared_ptr<const Layout>& layout() const { return layout_; }

  // Where a row's values go before one of the calls below ends it. The last two are for keyed tables.
  ColumnBuilder& rows() { return rows_.root; }
  ColumnBuilder& partial() { return partial_->root; }
  ColumnBuilder& old_key() { return old_key_->root; }

  // Whether a row needs only its own values, so that rows().EndStruct() does all that EndUpsert() would.
  bool TakesBareRows(const InputFormat& format) const { return !needs_key_ && format.constants.empty(); }

  // Each is false if the row lacks the key, the version or a required column. `format` has the constants to add.
  bool EndUpsert(const InputFormat& format) {
    if (!EndRow(rows_, format)) return false;
    if (is_keyed_) kinds_.push_back(ChangeKind::kUpsert);
    return true;
  }
  bool EndDelete(const InputFormat& format);
  bool EndPatch(const InputFormat& format, Patch patch, bool has_old_key);
  void AddTruncate() { kinds_.push_back(ChangeKind::kTruncate); }

  // Takes back the open partial row. False if it has another key than the open whole row.
  bool DropPartialRowOfSameKey();

  void Keep() {
    kept_ = {.rows = rows_.root.length(),
             .partial = is_keyed_ ? partial().length() : 0,
             .kinds = kinds_.size(),
             .patches = patches_.size()};
  }
  void TakeBack();

  // Of what was kept. Either may be null. The builder is then empty.
  std::shared_ptr<const Changes> FinishChanges();
  Batch FinishRows();

 private:
  struct Rows {
    explicit Rows(const Layout& layout);

    ColumnBuilder root;
    std::vector<const ColumnBuilder*> key;  // And then the version.
  };
  struct Mark {
    int64_t rows = 0;
    int64_t partial = 0;
    size_t kinds = 0;
    size_t patches = 0;
  };

  bool EndRow(Rows& rows, const InputFormat& format) {
    return (format.constants.empty() || AddConstants(rows.root, format)) && (!needs_key_ || HasKey(rows)) &&
           rows.root.EndStruct();
  }
  bool AddConstants(ColumnBuilder& root, const InputFormat& format);
  bool HasKey(const Rows& rows) const;

  std::shared_ptr<const Layout> layout_;
  bool is_keyed_;
  bool needs_key_;
  Rows rows_;
  Layout loose_layout_;  // With no top-level column required.
  std::unique_ptr<Rows> partial_;
  std::unique_ptr<Rows> old_key_;
  std::vector<ChangeKind> kinds_;
  std::vector<Patch> patches_;
  Mark kept_;
  std::string scratch_;
};

// With no change yet. The layout has the columns of its key and version.
Changes EmptyChanges(const Layout& layout);

}  // namespace calve
