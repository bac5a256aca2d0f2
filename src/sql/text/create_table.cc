#include "sql/text/create_table.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/error.h"
#include "spec/ddl_tokens.h"

namespace calve {
namespace {

bool TakeColumnTrait(SqlTokens& tokens, Field& field) {
  if (tokens.TakeWords({"NOT", "NULL"})) {
    field.required = true;
  } else if (tokens.TakeIf("DEFAULT")) {
    field.write_default = TakeLiteral(tokens, field.type);
  } else if (tokens.TakeIf("COMMENT")) {
    field.doc = tokens.TakeString("a comment");
  } else {
    return false;
  }
  return true;
}

class CreateTableParser {
 public:
  explicit CreateTableParser(const Statement& statement) : tokens_(TokensOf(statement)), table_{.source = statement} {}

  std::optional<CreateTableStatement> Parse() {
    table_.must_exist = tokens_.TakeIf("REPLACE");
    if (!table_.must_exist && !tokens_.TakeIf("CREATE")) return std::nullopt;
    table_.or_replace = table_.must_exist || tokens_.TakeWords({"OR", "REPLACE"});
    table_.temporary = tokens_.TakeIf("TEMPORARY") || tokens_.TakeIf("TEMP");
    tokens_.TakeIf("EXTERNAL");
    if (!tokens_.TakeIf("TABLE")) return std::nullopt;
    if (table_.or_replace && tokens_.Peek().Is("IF") && tokens_.Peek(1).Is("NOT")) {
      Refuse("OR REPLACE and IF NOT EXISTS contradict each other");
    }
    table_.if_not_exists = tokens_.TakeWords({"IF", "NOT", "EXISTS"});
    table_.name_offset = tokens_.Peek().offset;
    table_.name = TakeDottedName(tokens_, "a table name");
    if (tokens_.TakeIf("(")) Elements();
    while (Clause()) {
    }
    if (tokens_.TakeIf("AS")) {
      if (tokens_.at_end()) Refuse("expected a query");
      table_.query = table_.source.Slice(tokens_.Peek().offset);
    } else {
      tokens_.ExpectEnd();
    }
    if (table_.columns.empty() && !table_.like && !table_.query) Refuse("expected columns, LIKE or AS and a query");
    MarkKeyRequired();
    return std::move(table_);
  }

 private:
  [[noreturn]] void Refuse(std::string_view problem) const { tokens_.FailAt(tokens_.Peek(), problem); }

  void Elements() {
    do {
      if (tokens_.Peek().Is("CONSTRAINT") || (tokens_.Peek().Is("PRIMARY") && tokens_.Peek(1).Is("KEY"))) {
        PrimaryKey(nullptr);
      } else if (tokens_.Peek().Is("WATERMARK") && tokens_.Peek(1).Is("FOR")) {
        Watermark();
      } else if (tokens_.Peek().Is("LIKE")) {
        Like();
      } else {
        Column();
      }
    } while (tokens_.TakeIf(","));
    if (!tokens_.TakeIf(")")) Refuse("expected ',' or ')'");
  }

  void Column() {
    const SqlToken& start = tokens_.Peek();
    const std::string name = tokens_.TakeName("a column name");
    if (!names_.insert(FoldName(name)).second) tokens_.FailAt(start, Format("{} is declared twice", Quote(name)));
    ColumnDefinition column{.offset = start.offset};
    if (tokens_.TakeIf("AS")) {
      column.expression = Expression();
      if (tokens_.TakeIf("COMMENT")) column.field.doc = tokens_.TakeString("a comment");
    } else {
      column.field = TakeColumnType(tokens_);
      while (TakeColumnTrait(tokens_, column.field) || Metadata(column, name) || PrimaryKey(&name)) {
      }
    }
    column.field.name = name;
    table_.columns.push_back(std::move(column));
  }

  Statement Expression() {
    // A column may be called comment.
    const size_t begin = tokens_.Peek().offset;
    while (TakeUntil(tokens_, table_.source, {",", "COMMENT"}),
           tokens_.Peek().Is("COMMENT") && tokens_.Peek(1).kind != SqlToken::Kind::kString) {
      tokens_.Take();
    }
    if (tokens_.taken_end() <= begin) Refuse("expected an expression");
    return table_.source.Slice(begin, tokens_.taken_end());
  }

  bool Metadata(ColumnDefinition& column, const std::string& name) {
    if (!tokens_.TakeIf("METADATA")) return false;
    column.metadata_key = tokens_.TakeIf("FROM") ? tokens_.TakeString("a metadata key") : name;
    tokens_.TakeIf("VIRTUAL");
    return true;
  }

  bool PrimaryKey(const std::string* column) {
    if (!tokens_.Peek().Is("CONSTRAINT") && !tokens_.Peek().Is("PRIMARY")) return false;
    if (!table_.primary_key.empty()) Refuse("the table has a primary key already");
    if (tokens_.TakeIf("CONSTRAINT")) tokens_.TakeName("the constraint's name");
    tokens_.Expect("PRIMARY");
    tokens_.Expect("KEY");
    table_.primary_key = column != nullptr ? std::vector{*column} : TakeNameList(tokens_);
    if (!tokens_.TakeWords({"NOT", "ENFORCED"}))
      Refuse("expected NOT ENFORCED: Iceberg does not check that keys differ");
    return true;
  }

  void MarkKeyRequired() {
    for (const std::string& key : table_.primary_key) {
      for (ColumnDefinition& column : table_.columns)
        column.field.required |= FoldName(column.field.name) == FoldName(key);
    }
  }

  void Watermark() {
    if (table_.watermark) Refuse("the table has a watermark already");
    WatermarkDefinition watermark{.offset = tokens_.Take().offset};
    tokens_.Expect("FOR");
    watermark.column = TakeColumnPath(tokens_);
    tokens_.Expect("AS");
    watermark.expression = Expression();
    table_.watermark = std::move(watermark);
  }

  void Like() {
    if (table_.like) Refuse("LIKE is given twice");
    LikeClause like{.offset = tokens_.Take().offset};
    like.name = TakeDottedName(tokens_, "a table name");
    if (tokens_.TakeIf("(")) {
      while (!tokens_.TakeIf(")")) LikeOption(like);
    }
    table_.like = std::move(like);
  }

  void LikeOption(LikeClause& like) {
    const bool keep = tokens_.TakeIf("INCLUDING") || tokens_.TakeIf("OVERWRITING");
    if (!keep && !tokens_.TakeIf("EXCLUDING")) Refuse("expected INCLUDING, EXCLUDING or OVERWRITING");
    bool known = tokens_.Peek().Is("DISTRIBUTION") || tokens_.Peek().Is("WATERMARKS");  // LIKE copies neither.
    for (const auto& [word, part] : {std::pair{"CONSTRAINTS", &like.constraints},
                                     {"PARTITIONS", &like.partitions},
                                     {"OPTIONS", &like.options},
                                     {"GENERATED", &like.generated},
                                     {"METADATA", &like.metadata}}) {
      if (!tokens_.Peek().Is(word) && !tokens_.Peek().Is("ALL")) continue;
      *part = keep;
      known = true;
    }
    if (!known) Refuse("expected ALL, CONSTRAINTS, PARTITIONS, OPTIONS, GENERATED, METADATA or WATERMARKS");
    tokens_.Take();
    tokens_.TakeIf(",");
  }

  bool Clause() {
    if (tokens_.TakeIf("WITH") || tokens_.TakeIf("TBLPROPERTIES") || tokens_.TakeIf("OPTIONS")) {
      TakeOptions(tokens_, table_.options);
    } else if (tokens_.TakeWords({"PARTITIONED", "BY"})) {
      Partitioning();
    } else if (tokens_.TakeWords({"CLUSTERED", "BY"}) || tokens_.TakeWords({"DISTRIBUTED", "BY"})) {
      Buckets();
    } else if (tokens_.TakeWords({"WRITE", "ORDERED", "BY"})) {
      table_.sort_order = TakeSortTerms(tokens_);
    } else if (tokens_.TakeIf("USING") || tokens_.TakeWords({"STORED", "AS"})) {
      Using();
    } else if (tokens_.TakeIf("COMMENT")) {
      table_.comment = tokens_.TakeString("a comment");
    } else if (tokens_.TakeIf("LOCATION")) {
      table_.location = tokens_.TakeString("a location");
    } else if (tokens_.Peek().Is("LIKE")) {
      Like();
    } else {
      return false;
    }
    return true;
  }

  void Partitioning() {
    tokens_.Expect("(");
    do {
      if (tokens_.Peek().is_name() && tokens_.Peek(1).kind == SqlToken::Kind::kWord) {
        Column();  // Hive's form declares the column here.
        table_.partitioning.push_back({.column = table_.columns.back().field.name});
      } else {
        table_.partitioning.push_back(TakePartitionTerm(tokens_));
      }
    } while (tokens_.TakeIf(","));
    tokens_.Expect(")");
  }

  void Buckets() {
    tokens_.TakeIf("HASH");
    tokens_.Expect("(");
    PartitionTerm term{.column = TakeColumnPath(tokens_), .transform = {.kind = TransformKind::kBucket}};
    if (!tokens_.TakeIf(")")) Refuse("expected ')': Iceberg's buckets are of one column");
    tokens_.Expect("INTO");
    term.transform.parameter = tokens_.TakeInteger("a number of buckets", 1, std::numeric_limits<int32_t>::max());
    tokens_.Expect("BUCKETS");
    table_.partitioning.push_back(std::move(term));
  }

  void Using() {
    if (tokens_.TakeIf("ICEBERG")) return;
    const SqlToken& word = tokens_.Peek();
    if (!word.Is("PARQUET") && !word.Is("ORC") && !word.Is("AVRO")) Refuse("expected iceberg, parquet, orc or avro");
    constexpr const char* kKey = "write.format.default";
    if (!table_.options.values.emplace(kKey, ToLower(word.text)).second) Refuse("the file format is given twice");
    table_.options.offsets[kKey] = tokens_.Take().offset;
  }

  SqlTokens tokens_;
  CreateTableStatement table_;
  std::set<std::string> names_;
};

}  // namespace

bool CreateTableStatement::is_connector_table() const { return options.values.contains("connector"); }

std::optional<CreateTableStatement> ParseCreateTable(const Statement& statement) {
  return CreateTableParser(statement).Parse();
}

Field TakeColumnBody(SqlTokens& tokens) {
  Field field = TakeColumnType(tokens);
  while (TakeColumnTrait(tokens, field)) {
  }
  return field;
}

std::vector<SortTerm> TakeSortTerms(SqlTokens& tokens) {
  const bool bracketed = tokens.TakeIf("(");
  std::vector<SortTerm> terms;
  do {
    SortTerm& sort = terms.emplace_back(TakePartitionTerm(tokens));
    sort.ascending = tokens.TakeIf("ASC") || !tokens.TakeIf("DESC");
    sort.nulls_first = tokens.TakeWords({"NULLS", "FIRST"}) || (!tokens.TakeWords({"NULLS", "LAST"}) && sort.ascending);
  } while (tokens.TakeIf(","));
  if (bracketed) tokens.Expect(")");
  return terms;
}

}  // namespace calve
