#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"
#include "spec/ddl_tokens.h"

namespace calve {
namespace {

struct TransformSpelling {
  TransformKind kind;
  std::string_view name;
  std::string_view plural;  // As Spark writes it.
  std::string_view suffix;  // Of the partition field's name.
};

constexpr auto kTransformSpellings = std::to_array<TransformSpelling>({
    {TransformKind::kIdentity, "identity", "identity", ""},
    {TransformKind::kBucket, "bucket", "bucket", "_bucket"},
    {TransformKind::kTruncate, "truncate", "truncate", "_trunc"},
    {TransformKind::kYear, "year", "years", "_year"},
    {TransformKind::kMonth, "month", "months", "_month"},
    {TransformKind::kDay, "day", "days", "_day"},
    {TransformKind::kHour, "hour", "hours", "_hour"},
});

bool HasTransformParameter(TransformKind kind) {
  return kind == TransformKind::kBucket || kind == TransformKind::kTruncate;
}

bool IsUnitOfTime(TransformKind kind) { return kind >= TransformKind::kYear && kind <= TransformKind::kHour; }

[[noreturn]] void RefusePartitionTerm(const PartitionTerm& term, std::string_view reason) {
  Fail(ErrorKind::kUsage, "cannot partition by {}: {}", Quote(DescribePartitionTerm(term.transform, term.column)),
       reason);
}

PartitionField BindPartitionTerm(const PartitionTerm& term, const Schema& schema) {
  const Field* source = schema.FindField(std::string_view(term.column));
  if (source == nullptr) RefusePartitionTerm(term, Format("there is no column {}", Quote(term.column)));
  for (const Field* step : schema.PathTo(source->id)) {
    if (step->type.id == TypeId::kList || step->type.id == TypeId::kMap) {
      RefusePartitionTerm(term, Format("{} holds many values in a row", Quote(step->name)));
    }
  }
  const auto* known = std::ranges::find(kTransformSpellings, term.transform.kind, &TransformSpelling::kind);
  if (known == kTransformSpellings.end() || !CanTransform(term.transform, source->type)) {
    RefusePartitionTerm(term, Format("it does not apply to a column of type {}", ToString(source->type)));
  }
  std::string name = schema.NameOf(source->id) + std::string(known->suffix);
  const Field* namesake = schema.FindField(std::string_view(name));
  if (namesake != nullptr && namesake != source && schema.NameOf(namesake->id) == name) {
    RefusePartitionTerm(term, Format("its field would be named {}, as a column already is", Quote(name)));
  }
  return {.source_id = source->id, .name = std::move(name), .transform = term.transform};
}

}  // namespace

std::string TakeColumnPath(SqlTokens& tokens) {
  std::string path = tokens.TakeName("a column name");
  while (tokens.TakeIf(".")) path += '.' + tokens.TakeName("a column name");
  return path;
}

PartitionTerm TakePartitionTerm(SqlTokens& tokens) {
  if (!tokens.Peek(1).Is("(")) return {.column = TakeColumnPath(tokens)};
  const SqlToken& word = tokens.Take();
  const std::string name = ToLower(word.text);
  const auto* known = std::ranges::find_if(kTransformSpellings,
                                           [&](auto& entry) { return entry.name == name || entry.plural == name; });
  if (known == kTransformSpellings.end()) {
    tokens.FailAt(word, "expected year, month, day, hour, bucket, truncate or identity");
  }
  tokens.Expect("(");
  PartitionTerm term{.transform = {.kind = known->kind}};
  const auto take_parameter = [&] {
    term.transform.parameter = tokens.TakeInteger("a number", 1, std::numeric_limits<int32_t>::max());
  };
  // Spark puts the number first and Trino last.
  if (HasTransformParameter(known->kind) && tokens.Peek().kind == SqlToken::Kind::kNumber) {
    take_parameter();
    tokens.Expect(",");
  }
  term.column = TakeColumnPath(tokens);
  if (HasTransformParameter(known->kind) && term.transform.parameter == 0) {
    if (!tokens.TakeIf(",")) tokens.FailAt(word, Format("expected a number, as in {}(16, id),", known->name));
    take_parameter();
  }
  tokens.Expect(")");
  return term;
}

std::string DescribePartitionTerm(const Transform& transform, const std::string& column) {
  if (transform.kind == TransformKind::kIdentity) return column;
  if (!HasTransformParameter(transform.kind)) return Format("{}({})", ToString(transform), column);
  return Format("{}({}, {})", transform.kind == TransformKind::kBucket ? "bucket" : "truncate", transform.parameter,
                column);
}

std::vector<PartitionTerm> ParsePartitionTerms(std::string_view text) {
  SqlTokens tokens(text);
  std::vector<PartitionTerm> terms;
  if (tokens.Peek().kind == SqlToken::Kind::kEnd) return terms;
  do {
    terms.push_back(TakePartitionTerm(tokens));
  } while (tokens.TakeIf(","));
  tokens.ExpectEnd();
  return terms;
}

PartitionSpec BindPartitionTerms(const std::vector<PartitionTerm>& terms, const Schema& schema) {
  PartitionSpec spec;
  for (const PartitionTerm& term : terms) {
    PartitionField field = BindPartitionTerm(term, schema);
    field.field_id = kFirstPartitionFieldId + static_cast<FieldId>(spec.fields.size());
    for (const PartitionField& earlier : spec.fields) {
      const bool both_times = IsUnitOfTime(earlier.transform.kind) && IsUnitOfTime(field.transform.kind);
      if (earlier.name == field.name || (both_times && earlier.source_id == field.source_id)) {
        RefusePartitionTerm(term, Format("it repeats the partition field {}", Quote(earlier.name)));
      }
    }
    spec.fields.push_back(std::move(field));
  }
  return spec;
}

std::string DescribePartitioning(const PartitionSpec& spec, const Schema& schema) {
  std::vector<std::string> terms;
  for (const PartitionField& field : spec.fields) {
    if (field.transform.kind == TransformKind::kVoid) continue;
    std::vector<std::string> path;
    for (const Field* step : schema.PathTo(field.source_id)) path.push_back(SqlName(step->name));
    if (path.empty()) path.push_back(Format("<dropped column {}>", field.source_id));
    terms.push_back(DescribePartitionTerm(field.transform, Join(path, ".")));
  }
  return Join(terms, ", ");
}

}  // namespace calve
