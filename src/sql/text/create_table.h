#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/text/syntax.h"
#include "table/change/table_changes.h"

namespace calve {

struct ColumnDefinition {
  Field field;  // Without ids. A computed column has only its name and comment.
  size_t offset = 0;
  std::optional<std::string> metadata_key;  // METADATA [FROM 'key']; by default the column's name.
  std::optional<Statement> expression;      // name AS expression
};

// WATERMARK FOR column AS expression
struct WatermarkDefinition {
  std::string column;
  Statement expression;
  size_t offset = 0;
};

// LIKE table [(EXCLUDING OPTIONS ...)]
struct LikeClause {
  std::vector<std::string> name;
  size_t offset = 0;
  bool constraints = true;
  bool partitions = true;
  bool options = true;
  bool generated = true;
  bool metadata = true;
};

// CREATE TABLE in Flink's and Spark's forms. Offsets are bytes of `source`.
struct CreateTableStatement {
  Statement source;
  bool or_replace = false;
  bool must_exist = false;  // REPLACE TABLE
  bool temporary = false;
  bool if_not_exists = false;
  std::vector<std::string> name;
  size_t name_offset = 0;
  std::vector<ColumnDefinition> columns;
  std::vector<std::string> primary_key;
  std::optional<WatermarkDefinition> watermark;
  std::vector<PartitionTerm> partitioning;
  std::vector<SortTerm> sort_order;
  OptionList options;  // WITH, OPTIONS and TBLPROPERTIES. USING gives write.format.default.
  std::string comment;
  std::string location;
  std::optional<LikeClause> like;
  std::optional<Statement> query;  // AS ...

  // Whether it has the option 'connector'.
  bool is_connector_table() const;
};

// Nothing if the statement is of another kind.
std::optional<CreateTableStatement> ParseCreateTable(const Statement& statement);

// "name TYPE [NOT NULL] [DEFAULT constant] [COMMENT 'text']", from the type on.
Field TakeColumnBody(SqlTokens& tokens);

// "a DESC NULLS LAST, bucket(4, b)", with or without brackets.
std::vector<SortTerm> TakeSortTerms(SqlTokens& tokens);

}  // namespace calve
