#pragma once

#include <simdjson.h>

#include <string_view>
#include <vector>

#include "stream/cdc/envelope.h"
#include "stream/cdc/placeholder.h"
#include "stream/decode/json_row_parser.h"
#include "stream/decode/piece_builder.h"

namespace calve {

// The hot path for changes: a usual envelope of Debezium with no schema, straight into column builders. Whatever it
// turns down goes to ChangeReader, which gives the same rows for all that it takes.
class QuickDebezium {
 public:
  // False if no envelope can be taken this way, since some column would misread its values.
  bool Prepare(const Layout& layout);

  // Leaves a row open, a partial one for a delete. kNone if it turns the envelope down; the caller then takes back what
  // was appended.
  RowAction Append(std::string_view text, const Placeholder& placeholder, PieceBuilder& piece);

  // The slots that the last envelope's rows took in lists and maps.
  int64_t cells() const { return cells_; }

 private:
  enum class Member : uint8_t { kAfter, kBefore, kOp, kPassedOver, kUnusual };

  struct Parts {
    // What a key stands for. It is unusual if it is unknown, or names a part that has come already.
    Member MemberFor(std::string_view key) const;

    std::string_view op;
    std::string_view before;  // "null" too.
    bool has_after = false;   // If only as null.
    bool has_row = false;
    bool has_appended_before = false;
  };

  static bool SplitFlat(std::string_view text, PieceBuilder& piece, Parts& parts);
  bool Split(std::string_view text, PieceBuilder& piece, Parts& parts);
  bool AppendBefore(const Parts& parts, PieceBuilder& piece);
  bool MayNeedRespelling(std::string_view text, const Placeholder& placeholder, ColumnBuilder& row) const;

  simdjson::ondemand::parser parser_;
  JsonRowParser rows_;
  std::vector<int32_t> strings_;  // Positions of the top-level string columns.
  FlatOdds flat_;
  bool has_nested_ = false;
  int64_t cells_ = 0;
};

}  // namespace calve
