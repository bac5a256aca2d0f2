#include "sql/statements/show/completion.h"

#include <ranges>
#include <set>

#include "spec/view/view_metadata.h"
#include "sql/connectors/connector_table.h"
#include "sql/dialect/rewriter.h"
#include "sql/statements/objects.h"

namespace calve {
namespace {

constexpr std::string_view kKeywords =
    "ADD AFTER ALTER AND ARRAY AS BEGIN BETWEEN BIGINT BOOLEAN BRANCH BY CALL CASCADE CASE CAST CATALOG CATALOGS "
    "COLUMN COLUMNS COMMENT COMMIT CREATE CROSS CURRENT DATABASE DATABASES DATE DECIMAL DEFAULT DELETE DESCRIBE "
    "DISTINCT DOUBLE DROP ELSE END ENFORCED EXISTS EXPLAIN EXTENDED FIELD FLOAT FOR FROM FULL GROUP HAVING IF IN "
    "INSERT INT INTERVAL INTO IS JOIN KEY LEFT LIKE LIMIT MAP MATCHED MERGE MODIFY NOT NULL OF ON OR ORDER ORDERED "
    "OVER OVERWRITE PARTITION PARTITIONED PARTITIONS PRIMARY PURGE RENAME REPLACE RESET RIGHT ROLLBACK ROW SELECT "
    "SET SHOW STRING SYSTEM_TIME TABLE TABLES TAG TBLPROPERTIES TEMPORARY THEN TIMESTAMP TIMESTAMP_LTZ TRUNCATE "
    "UNION UPDATE USE USING VALUES VERSION VIEW VIEWS WHEN WHERE WITH WRITE";

constexpr std::string_view kBeforeTable = " FROM JOIN INTO TABLE UPDATE DESCRIBE OVERWRITE USING VIEW ";

class Completer {
 public:
  Completer(const Scope& scope, const std::string& text) : scope_(scope) {
    for (SqlToken token; (token = ScanScriptToken(text, token.end)).kind != SqlToken::Kind::kEnd;) {
      if (token.Is(";")) {
        tokens_.clear();
      } else {
        tokens_.push_back(token);
      }
    }
    if (!tokens_.empty() && tokens_.back().kind == SqlToken::Kind::kWord && tokens_.back().end == text.size()) {
      start_ = tokens_.back().text;
      tokens_.pop_back();
    }
    while (tokens_.size() >= 2 && tokens_.back().Is(".") && tokens_[tokens_.size() - 2].is_name()) {
      qualifier_.insert(qualifier_.begin(), tokens_[tokens_.size() - 2].text);
      tokens_.resize(tokens_.size() - 2);
    }
  }

  std::vector<std::string> Find() {
    const SqlToken before = tokens_.empty() ? SqlToken() : tokens_.back();
    if (before.kind == SqlToken::Kind::kUnclosed) return {};
    const bool wants_table = IsAmong(before, kBeforeTable);
    const bool wants_space = IsAmong(before, " USE DATABASE NAMESPACE SCHEMA ");
    if (qualifier_.empty() && (wants_table || wants_space || before.Is("CATALOG"))) {
      for (const std::string& name : scope_.catalogs | std::views::keys) Offer(name);
      if (!before.Is("CATALOG")) OfferContents({.catalog = scope_.current_catalog});
      if (wants_table) OfferCurrentTables();
    } else if (!qualifier_.empty()) {
      if (qualifier_.size() == 1 && scope_.catalogs.contains(qualifier_.front())) OfferContents({qualifier_.front()});
      OfferContents(ResolveSpace(scope_, qualifier_));
    }
    if (!wants_table && !wants_space) OfferColumns();
    if (qualifier_.empty() && !start_.empty() && (found_.empty() || !(wants_table || wants_space))) OfferKeywords();
    return {found_.begin(), found_.end()};
  }

 private:
  void Offer(const std::string& name) {
    if (FoldName(name).starts_with(FoldName(start_))) found_.insert(SqlName(name));
  }

  void OfferKeywords() {
    const bool is_lower = start_ == ToLower(start_);
    for (const std::string& word : Split(kKeywords, ' ')) Offer(is_lower ? ToLower(word) : word);
  }

  void OfferCurrentTables() {
    OfferContents({scope_.current_catalog, scope_.current_space});
    for (const Temporary& temporary : scope_.temporaries | std::views::values) Offer(temporary.name);
    for (const std::string& name : scope_.connector_tables | std::views::keys) Offer(name);
  }

  void OfferContents(const SpaceName& space) try {
    Catalog& catalog = CatalogOf(scope_, space.catalog);
    for (const Namespace& inner : catalog.ListNamespaces(space.space)) Offer(inner.back());
    if (space.space.empty()) return;
    for (const TableName& table : catalog.ListTables(space.space)) Offer(table.name);
    for (const TableName& view : catalog.ListViews(space.space)) Offer(view.name);
  } catch (const Error&) {
    return;
  }

  // Of the tables that the statement has named so far.
  void OfferColumns() {
    for (size_t i = 1; i < tokens_.size(); ++i) {
      if (!IsAmong(tokens_[i - 1], kBeforeTable) || !tokens_[i].is_name()) continue;
      std::vector<std::string> name = {tokens_[i].text};
      for (; i + 2 < tokens_.size() && tokens_[i + 1].Is("."); i += 2) name.push_back(tokens_[i + 2].text);
      for (const Field& field : ColumnsOf(name)) Offer(field.name);
    }
  }

  std::vector<Field> ColumnsOf(const std::vector<std::string>& parts) const try {
    if (const std::string* name = FindConnectorName(scope_, parts))
      return scope_.connector_tables.at(*name)->schema.fields;
    const FullName name = scope_.Resolve(parts);
    if (const auto table = CatalogOf(scope_, name.catalog).Load(name.table, nullptr))
      return table->metadata->schema().fields;
    const std::optional<StoredView> view = FindView(scope_, name);
    return view ? view->metadata->schema().fields : std::vector<Field>();
  } catch (const Error&) {
    return {};
  }

  const Scope& scope_;
  std::vector<SqlToken> tokens_;        // Before the dotted name at the end.
  std::vector<std::string> qualifier_;  // That name's parts but the last.
  std::string start_;                   // What there is of the last.
  std::set<std::string> found_;
};

}  // namespace

std::vector<std::string> CompletionsOf(const Scope& scope, const std::string& text) {
  return Completer(scope, text).Find();
}

}  // namespace calve
