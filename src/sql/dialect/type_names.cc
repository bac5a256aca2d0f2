// Flink's and Spark's names for types. Unlike a table's columns, these keep DuckDB's narrow and unsigned types.
#include <algorithm>

#include "base/text.h"
#include "sql/dialect/rewriter.h"

namespace calve {
namespace {

bool IsTypePlace(const Rewriter& rewriter, size_t at) {
  if (rewriter.At(at - 1).Is("::")) return true;
  const size_t open = rewriter.EnclosingOf(at);
  if (open == std::string::npos) return false;
  if (rewriter.At(at - 1).Is("AS")) return IsAmong(rewriter.At(open - 1), " CAST TRY_CAST ");
  // The columns of CREATE TEMPORARY TABLE name (...).
  return rewriter.At(0).Is("CREATE") && IsAmong(rewriter.At(open - 2), " TABLE EXISTS ") &&
         rewriter.At(open - 1).is_name() && !rewriter.At(open - 1).Is("AS") && IsAmong(rewriter.At(at - 2), " ( , ");
}

size_t PastBrackets(const Rewriter& rewriter, size_t at) {
  return rewriter.At(at).Is("(") ? std::max(at, rewriter.CloseOf(at)) + 1 : at;
}

class TypeRewriter {
 public:
  TypeRewriter(Rewriter& rewriter, size_t at) : out_(rewriter), at_(at) {}

  size_t at() const { return at_; }

  // False, with nothing written, for a type that DuckDB reads as it is.
  bool Foreign(int depth) {
    out_.CheckDepth(depth, at_);
    const SqlToken& word = out_.At(at_);
    const SqlToken& next = out_.At(at_ + 1);
    if (IsAmong(word, " ARRAY MAP ROW STRUCT ") && (next.Is("<") || (next.Is("(") && !word.Is("ARRAY")))) {
      Nested(depth);
      return true;
    }
    size_t end = PastBrackets(out_, at_ + 1);
    const bool has_nanos = end == at_ + 4 && ParseInteger(out_.At(at_ + 2).text) > 6;
    const char* zoned = has_nanos ? "TIMESTAMPTZ_NS" : "TIMESTAMPTZ";
    const char* name = nullptr;
    if (word.Is("TIMESTAMP") && out_.At(end).Is("WITH") && out_.At(end + 1).Is("LOCAL")) {
      name = zoned;
      end += 4;
    }
    if (word.Is("TIMESTAMP_LTZ")) name = zoned;
    if (word.Is("TIMESTAMP_NTZ")) name = has_nanos ? "TIMESTAMP_NS" : "TIMESTAMP";
    if (word.Is("TIME") && end > at_ + 1) name = "TIME";
    if (word.Is("BYTES")) name = "BLOB";
    if (word.Is("BYTE")) name = "TINYINT";
    if (name == nullptr) return false;
    out_.Write(name, at_);
    at_ = end;
    return true;
  }

 private:
  void Nested(int depth) {
    const size_t word = at_;
    const bool is_round = out_.At(at_ + 1).Is("(");
    const bool is_list = out_.At(word).Is("ARRAY");
    const bool is_map = out_.At(word).Is("MAP");
    if (!is_list) out_.Write(is_map ? "MAP(" : "STRUCT(", word);
    at_ += 2;
    while (true) {
      if (!is_list && !is_map) FieldName();
      Inner(depth + 1);
      if (is_list || !out_.At(at_).Is(",")) break;
      out_.Copy(at_++);
      if (is_round && out_.At(at_).Is(")")) break;
    }
    if (!out_.At(at_).Is(is_round ? ")" : ">")) out_.FailAt(at_, is_round ? "expected ')'" : "expected '>'");
    out_.Write(is_list ? "[]" : ")", at_++);
  }

  void FieldName() {
    if (!out_.At(at_).is_name()) out_.FailAt(at_, "expected a field's name");
    out_.Write(EngineName(out_.At(at_).text), at_);
    at_ += out_.At(at_ + 1).Is(":") ? 2 : 1;
  }

  // Up to the comma or bracket that ends it. NOT NULL and comments say nothing about values.
  void Inner(int depth) {
    if (!out_.At(at_).is_name()) out_.FailAt(at_, "expected a type");
    Foreign(depth);
    while (out_.At(at_).kind != SqlToken::Kind::kEnd && !IsAmong(out_.At(at_), " , > ) ")) {
      if (IsAmong(out_.At(at_), " NOT NULL COMMENT ") || out_.At(at_).kind == SqlToken::Kind::kString) {
        ++at_;
        continue;
      }
      for (const size_t last = std::max(at_, out_.CloseOf(at_)); at_ <= last;) out_.Copy(at_++);
    }
  }

  Rewriter& out_;
  size_t at_;
};

}  // namespace

size_t RewriteType(Rewriter& rewriter, size_t at) {
  const bool is_literal =
      IsAmong(rewriter.At(at), " TIMESTAMP_LTZ TIMESTAMP_NTZ ") && rewriter.At(at + 1).kind == SqlToken::Kind::kString;
  if (!is_literal && !IsTypePlace(rewriter, at)) return at;
  TypeRewriter type(rewriter, at);
  if (type.Foreign(0)) return type.at();
  rewriter.Copy(at);
  return at + 1;
}

}  // namespace calve
