// Tables and views that the engine holds for the session.
#include <algorithm>

#include "sql/statements/handlers.h"
#include "sql/statements/objects.h"

namespace calve {
namespace {

// Whether options or LIKE follow, which make it a connector's table.
bool HasTableOptions(const Statement& statement, SqlTokens& tokens) {
  if (tokens.Peek().Is("(") && tokens.Peek(1).Is("LIKE")) return true;
  TakeUntil(tokens, statement, {"AS", "WITH", "LIKE", "OPTIONS", "TBLPROPERTIES"});
  return !tokens.at_end() && !tokens.Peek().Is("AS") && !tokens.Peek().Is(")");
}

// Flink's and Spark's COMMENT 'text' is not the engine's.
Statement WithoutCommentClauses(const Statement& statement, SqlTokens& tokens) {
  Statement plain = statement;
  for (; !tokens.at_end() && !tokens.Peek().Is("AS"); tokens.Take()) {
    if (!tokens.Peek().Is("COMMENT") || tokens.Peek(1).kind != SqlToken::Kind::kString) continue;
    for (size_t i = tokens.Peek().offset; i < tokens.Peek(1).end; ++i) {
      if (plain.text[i] != '\n') plain.text[i] = ' ';
    }
  }
  return plain;
}

bool CreateTemporary(const StatementRun& run, SqlTokens& tokens) {
  const bool or_replace = tokens.TakeWords({"OR", "REPLACE"});
  if (!tokens.TakeIf("TEMPORARY") && !tokens.TakeIf("TEMP")) return false;
  const bool is_view = tokens.TakeIf("VIEW");
  if (!is_view && !tokens.TakeIf("TABLE")) return false;
  const bool may_exist = tokens.TakeWords({"IF", "NOT", "EXISTS"});
  const WrittenName name = TakeWrittenName(tokens, "a name");
  const size_t after_name = tokens.position();
  if (!is_view && HasTableOptions(run.statement, tokens)) return false;
  if (name.parts.size() > 1) FailAtName(run, name, ErrorKind::kUsage, "a temporary name has only one part");
  if (FindConnectorName(run.scope, name.parts) != nullptr || (!or_replace && FindTemporary(run.scope, name.parts))) {
    if (may_exist) return true;
    FailAtName(run, name, ErrorKind::kAlreadyExists, Format("{} exists already", Quote(name.parts.front())));
  }
  tokens.Seek(after_name);
  run.engine().Run(ToEngineDialect(WithoutCommentClauses(run.statement, tokens), run.scope), run.sink);
  run.scope.temporaries[FoldName(name.parts.front())] = {name.parts.front(), is_view, run.statement};
  return true;
}

bool DropTemporary(const StatementRun& run, SqlTokens& tokens) {
  const bool says_so = tokens.TakeIf("TEMPORARY") || tokens.TakeIf("TEMP");
  const bool is_view = tokens.TakeIf("VIEW");
  if (!is_view && !tokens.TakeIf("TABLE")) return false;
  const bool may_lack = tokens.TakeWords({"IF", "EXISTS"});
  const WrittenName name = TakeWrittenName(tokens, "a name");
  const std::string* connector = FindConnectorName(run.scope, name.parts);
  const Temporary* temporary = FindTemporary(run.scope, name.parts);
  if (connector == nullptr && temporary == nullptr && !says_so) return false;
  tokens.ExpectEnd();
  const std::string shown = Quote(name.parts.back());
  if (connector == nullptr && temporary == nullptr) {
    if (!may_lack) FailAtName(run, name, ErrorKind::kNotFound, Format("nothing temporary is named {}", shown));
  } else if (is_view != (temporary != nullptr && temporary->is_view)) {
    FailAtName(run, name, ErrorKind::kUsage, Format("{} is a temporary {}", shown, is_view ? "table" : "view"));
  } else if (connector != nullptr) {
    run.scope.connector_tables.erase(std::string(*connector));
  } else {
    RunQuietly(run, Format("DROP {} temp.main.{}", is_view ? "VIEW" : "TABLE", EngineName(temporary->name)));
    run.scope.temporaries.erase(FoldName(name.parts.front()));
  }
  return true;
}

}  // namespace

bool RunTemporaryStatement(const StatementRun& run) {
  SqlTokens tokens = TokensOf(run.statement);
  if (tokens.TakeIf("CREATE")) return CreateTemporary(run, tokens);
  return tokens.TakeIf("DROP") && DropTemporary(run, tokens);
}

}  // namespace calve
