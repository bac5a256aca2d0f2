#include "sql/dialect/rewriter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"

namespace calve {
namespace {

// A rule may repeat an argument, so nested calls could grow without bound.
constexpr size_t kMostGrowth = 64;
constexpr size_t kSmallText = size_t{1} << 16;

}  // namespace

bool IsAmong(const SqlToken& token, std::string_view words) {
  if (token.kind != SqlToken::Kind::kWord && token.kind != SqlToken::Kind::kSymbol) return false;
  return words.contains(' ' + ToUpper(token.text) + ' ');
}

bool IsCall(const Rewriter& rewriter, size_t at) {
  const size_t close = rewriter.CloseOf(at + 1);
  if (rewriter.At(at).kind != SqlToken::Kind::kWord || !rewriter.At(at + 1).Is("(") || close == 0) return false;
  if (rewriter.At(close + 1).Is("AS") && rewriter.At(close + 2).Is("(")) return false;
  return !IsAmong(rewriter.At(at - 1), " . AS MACRO FUNCTION TABLE VIEW INTO EXISTS COPY ");
}

Rewriter::Rewriter(const Statement& statement, const Scope& scope)
    : scope_(scope),
      tokens_(TokensOf(statement)),
      hints_(FindOptionsHints(statement)),
      hints_taken_(hints_.size()),
      out_{.source = statement} {
  MatchBrackets();
  table_places_ = FindTablePlaces(*this, tokens_.all().size());
}

void Rewriter::MatchBrackets() {
  closes_.resize(tokens_.all().size());
  std::vector<size_t> open = {std::string::npos};
  for (size_t i = 0; i < closes_.size(); ++i) {
    if (IsAmong(At(i), " ) ] } ") && open.size() > 1) {
      const char opener = At(open.back()).text.front();
      if (At(i).text.front() == (opener == '(' ? ')' : opener + 2)) closes_[open.back()] = i;
      open.pop_back();
    }
    enclosing_.push_back(open.back());
    if (IsAmong(At(i), " ( [ { ")) open.push_back(i);
  }
}

EngineText Rewriter::Finish() && {
  Emit({0, tokens_.all().size() - 1});
  for (size_t i = 0; i < hints_.size(); ++i) {
    if (!hints_taken_[i]) statement().FailAt(hints_[i].begin, "an OPTIONS hint stands right after a table's name");
  }
  out_.source_offsets.push_back(statement().text.size());
  return std::move(out_);
}

const SqlToken& Rewriter::At(size_t index) const { return tokens_.all()[std::min(index, tokens_.all().size() - 1)]; }

std::vector<TokenRange> Rewriter::ItemsIn(size_t open) const {
  std::vector<TokenRange> items;
  const size_t close = CloseOf(open);
  if (close <= open + 1) return items;
  size_t begin = open + 1;
  int angles = 0;  // Of a type after ::, as in x::MAP<INT, INT>.
  for (size_t i = begin; i < close; i = std::max(i, CloseOf(i)) + 1) {
    if (At(i).Is("<") && (angles > 0 || (At(i - 2).Is("::") && IsAmong(At(i - 1), " MAP ROW STRUCT ARRAY ")))) ++angles;
    if (At(i).Is(">") && angles > 0) --angles;
    if (At(i).Is(",") && angles == 0) items.push_back({std::exchange(begin, i + 1), i});
  }
  items.push_back({begin, close});
  return items;
}

const OptionsHint* Rewriter::TakeHintAfter(size_t index) {
  const auto hint = std::ranges::lower_bound(hints_, At(index).end, {}, &OptionsHint::begin);
  if (hint == hints_.end() || hint->begin >= At(index + 1).offset) return nullptr;
  hints_taken_[hint - hints_.begin()] = true;
  return &*hint;
}

void Rewriter::Emit(TokenRange range) {
  CheckDepth(++depth_, range.begin);
  for (size_t at = range.begin; at < range.end;) {
    size_t next = at;
    if (At(at).is_name() || At(at).kind == SqlToken::Kind::kNumber) {
      for (const auto rule :
           {RewriteType, RewriteTableReference, RewriteLiteral, RewriteConstructor, RewriteFunction}) {
        if (next == at) next = rule(*this, at);
      }
    }
    if (next == at) Copy(next++);
    at = next;
  }
  --depth_;
}

// Tokens that touch must go on touching, as DuckDB has operators that are several here. A line break joins strings.
void Rewriter::Separate(size_t index) {
  if (out_.text.empty()) return;
  const bool follows = last_copied_ != std::string::npos && last_copied_ + 1 == index;
  if (follows && At(index - 1).end == At(index).offset) return;
  const std::string_view gap = std::string_view(statement().text)
                                   .substr(0, At(index).offset)
                                   .substr(follows ? At(index - 1).end : At(index).offset);
  out_.text += gap.contains('\n') ? '\n' : ' ';
  out_.source_offsets.push_back(At(index).offset);
}

void Rewriter::Copy(size_t index) {
  const SqlToken& token = At(index);
  const bool is_backticked = statement().text[token.offset] == '`';
  // Flink's and Spark's first database has a name that DuckDB reserves.
  if (is_backticked || (token.Is("DEFAULT") && At(index + 1).Is("."))) {
    Write(EngineName(token.text), index);
    return;
  }
  Separate(index);
  out_.text.append(statement().text, token.offset, token.end - token.offset);
  for (size_t offset = token.offset; offset < token.end; ++offset) out_.source_offsets.push_back(offset);
  last_copied_ = index;
}

void Rewriter::Write(std::string_view text, size_t anchor) {
  if (text.empty()) return;
  if (out_.text.size() > kSmallText + (kMostGrowth * statement().text.size())) {
    FailAt(anchor, "these calls are nested too deeply to rewrite");
  }
  last_copied_ = std::string::npos;
  Separate(anchor);
  out_.text += text;
  out_.source_offsets.resize(out_.text.size(), At(anchor).offset);
}

void Rewriter::Expand(std::string_view pattern, std::span<const TokenRange> arguments, size_t anchor) {
  for (size_t dollar = 0; (dollar = pattern.find('$')) != std::string_view::npos; pattern.remove_prefix(dollar + 2)) {
    Write(pattern.substr(0, dollar), anchor);
    Emit(arguments[pattern[dollar + 1] - '1']);
  }
  Write(pattern, anchor);
}

void Rewriter::CheckDepth(int depth, size_t index) const {
  const int32_t limit = ProcessLimits().nesting;
  if (depth > limit) FailAt(index, Format("nesting is deeper than the limit of {} levels (--max-nesting)", limit));
}

void Rewriter::FailAt(size_t index, std::string_view problem) const { statement().FailAt(At(index).offset, problem); }

EngineText ToEngineDialect(const Statement& statement, const Scope& scope) {
  return Rewriter(statement, scope).Finish();
}

}  // namespace calve
