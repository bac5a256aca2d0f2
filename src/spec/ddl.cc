#include "spec/ddl.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "base/error.h"
#include "spec/ddl_tokens.h"

namespace calve {
namespace {

struct TypeSpellings {
  TypeId id;
  std::string_view words;  // Each with a space on both sides.
};

constexpr auto kTypeSpellings = std::to_array<TypeSpellings>({
    {TypeId::kBoolean, " BOOLEAN BOOL "},
    {TypeId::kInt, " INT INTEGER INT4 SMALLINT INT2 SHORT TINYINT INT1 BYTE UTINYINT USMALLINT "},
    {TypeId::kLong, " LONG BIGINT INT8 UINTEGER "},
    {TypeId::kFloat, " FLOAT FLOAT4 REAL "},
    {TypeId::kDouble, " DOUBLE FLOAT8 "},
    {TypeId::kDecimal, " DECIMAL DEC NUMERIC "},
    {TypeId::kDate, " DATE "},
    {TypeId::kTime, " TIME "},
    {TypeId::kTimestamp, " TIMESTAMP TIMESTAMP_NTZ DATETIME TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_US "},
    {TypeId::kTimestampTz, " TIMESTAMPTZ TIMESTAMP_LTZ "},
    {TypeId::kTimestampNs, " TIMESTAMP_NS "},
    {TypeId::kTimestampTzNs, " TIMESTAMPTZ_NS "},
    {TypeId::kString, " STRING VARCHAR CHAR TEXT JSON "},
    {TypeId::kUuid, " UUID "},
    {TypeId::kFixed, " FIXED "},
    {TypeId::kBinary, " BINARY VARBINARY BYTES BLOB BYTEA "},
    {TypeId::kUnknown, " UNKNOWN "},
    {TypeId::kVariant, " VARIANT "},
    {TypeId::kGeometry, " GEOMETRY "},
    {TypeId::kGeography, " GEOGRAPHY "},
    {TypeId::kStruct, " STRUCT ROW "},
    {TypeId::kList, " LIST ARRAY "},
    {TypeId::kMap, " MAP "},
});

int LevelsWithin(const Type& type) {
  int levels = 0;
  for (const Field& field : type.fields) levels = std::max(levels, 1 + LevelsWithin(field.type));
  return levels;
}

// Until the fields are numbered, this id marks those declared JSON.
constexpr FieldId kDeclaredJson = -1;

class ColumnListParser {
 public:
  explicit ColumnListParser(SqlTokens& tokens) : tokens_(tokens) {}

  Field One() { return Unnamed("", 0); }

  std::vector<Field> WholeList() {
    std::vector<Field> fields = NamedFields(0);
    tokens_.ExpectEnd();
    return fields;
  }

  Type WholeType() {
    Field field = Unnamed("", 0);
    tokens_.ExpectEnd();
    return std::move(field.type);
  }

 private:
  std::vector<Field> NamedFields(int depth) {
    std::vector<Field> fields;
    std::set<std::string> names;
    do {
      const SqlToken& start = tokens_.Peek();
      std::string name = tokens_.TakeName("a column name");
      if (!names.insert(FoldName(name)).second) tokens_.FailAt(start, Format("{} is declared twice", Quote(name)));
      tokens_.TakeIf(":");
      Field& field = fields.emplace_back(Unnamed(std::move(name), depth));
      if (tokens_.TakeIf("COMMENT") || tokens_.Peek().kind == SqlToken::Kind::kString) {
        field.doc = tokens_.TakeString("a comment");
      }
    } while (tokens_.TakeIf(","));
    return fields;
  }

  // A type with what may follow it: NOT NULL, and the suffixes that make a list of it.
  Field Unnamed(std::string name, int depth) {
    tokens_.CheckDepth(depth);
    Field field{.id = tokens_.Peek().Is("JSON") ? kDeclaredJson : 0, .type = BareType(depth)};
    while (true) {
      field.required = tokens_.TakeIf("NOT");
      if (field.required) {
        tokens_.Expect("NULL");
      } else {
        tokens_.TakeIf("NULL");
      }
      if (tokens_.TakeIf("[")) {
        tokens_.Expect("]");
      } else if (!tokens_.TakeIf("ARRAY")) {
        break;
      }
      field.name = "element";
      Type list{.id = TypeId::kList};
      list.fields.push_back(std::move(field));
      tokens_.CheckDepth(depth + LevelsWithin(list));
      field = {.type = std::move(list)};
    }
    field.name = std::move(name);
    return field;
  }

  Type BareType(int depth) {
    const SqlToken& word = tokens_.Take();
    if (word.kind != SqlToken::Kind::kWord) tokens_.FailAt(word, "expected a type");
    if (word.Is("MULTISET")) return Multiset(depth + 1);
    const std::string spelling = Format(" {} ", ToUpper(word.text));
    const auto* known = std::ranges::find_if(kTypeSpellings, [&](auto& type) { return type.words.contains(spelling); });
    if (known == kTypeSpellings.end()) tokens_.FailAt(word, Format("Iceberg has no type {}", Quote(word.text)));

    Type type = Primitive(known->id);
    if (type.is_nested()) return Nested(type.id, depth + 1);
    switch (type.id) {
      case TypeId::kDouble:
        tokens_.TakeIf("PRECISION");
        return type;
      case TypeId::kDecimal:
        return Decimal();
      case TypeId::kTime:
        Argument("a precision", 0, 6);
        if (tokens_.TakeIf("WITHOUT")) ExpectTimeZone();
        return type;
      case TypeId::kTimestamp:
      case TypeId::kTimestampTz:
        return Timestamp(type.id == TypeId::kTimestampTz);
      case TypeId::kString:
        Length();
        return type;
      case TypeId::kFixed:
        return Fixed();
      case TypeId::kBinary: {
        const std::optional<int32_t> length = Length();
        return length && word.Is("BINARY") ? FixedType(*length) : type;
      }
      default:
        return type;
    }
  }

  Type Nested(TypeId id, int depth) {
    const bool round = tokens_.TakeIf("(");
    if (!round) tokens_.Expect("<");
    Type type{.id = id};
    if (id == TypeId::kStruct) {
      type.fields = NamedFields(depth);
    } else if (id == TypeId::kList) {
      type.fields.push_back(Unnamed("element", depth));
    } else {
      type.fields.emplace_back(Unnamed("key", depth)).required = true;
      tokens_.Expect(",");
      type.fields.push_back(Unnamed("value", depth));
    }
    tokens_.Expect(round ? ")" : ">");
    return type;
  }

  // Flink's, stored as each value with its count.
  Type Multiset(int depth) {
    Type type = Nested(TypeId::kList, depth);
    return MapType(0, std::move(type.fields.front().type), 0, Primitive(TypeId::kInt), /*value_required=*/true);
  }

  // The dialects disagree on what a bare DECIMAL is, so none is guessed.
  Type Decimal() {
    if (!tokens_.TakeIf("(")) tokens_.FailAt(tokens_.Peek(), "expected a precision and scale, as in DECIMAL(18, 2),");
    const int32_t precision = tokens_.TakeInteger("a precision", 1, 38);
    const int32_t scale = tokens_.TakeIf(",") ? tokens_.TakeInteger("a scale", 0, precision) : 0;
    tokens_.Expect(")");
    return DecimalType(precision, scale);
  }

  Type Timestamp(bool zoned) {
    const bool nanos = Argument("a precision", 0, 9).value_or(6) > 6;
    if (tokens_.TakeIf("WITH")) {
      tokens_.TakeIf("LOCAL");
      ExpectTimeZone();
      zoned = true;
    } else if (!zoned && tokens_.TakeIf("WITHOUT")) {
      ExpectTimeZone();
    }
    if (nanos) return Primitive(zoned ? TypeId::kTimestampTzNs : TypeId::kTimestampNs);
    return Primitive(zoned ? TypeId::kTimestampTz : TypeId::kTimestamp);
  }

  Type Fixed() {
    const bool round = tokens_.TakeIf("(");
    if (!round) tokens_.Expect("[");
    const int32_t length = tokens_.TakeInteger("a length", 1, std::numeric_limits<int32_t>::max());
    tokens_.Expect(round ? ")" : "]");
    return FixedType(length);
  }

  void ExpectTimeZone() {
    tokens_.Expect("TIME");
    tokens_.Expect("ZONE");
  }

  std::optional<int32_t> Length() { return Argument("a length", 1, std::numeric_limits<int32_t>::max()); }

  std::optional<int32_t> Argument(std::string_view what, int32_t least, int32_t most) {
    if (!tokens_.TakeIf("(")) return std::nullopt;
    const int32_t number = tokens_.TakeInteger(what, least, most);
    tokens_.Expect(")");
    return number;
  }

  SqlTokens& tokens_;
};

}  // namespace

Field TakeColumnType(SqlTokens& tokens) { return ColumnListParser(tokens).One(); }

ColumnList ParseColumnList(std::string_view text) {
  SqlTokens tokens(text);
  ColumnList columns{.fields = ColumnListParser(tokens).WholeList()};
  std::set<const Field*> json;
  ForEachField(columns.fields, [&](const Field& field) {
    if (field.id == kDeclaredJson) json.insert(&field);
  });
  AssignFreshIds(columns.fields, 0);
  for (const Field* field : json) columns.json_fields.push_back(field->id);
  std::ranges::sort(columns.json_fields);
  return columns;
}

Type ParseTypeName(std::string_view text) {
  SqlTokens tokens(text);
  Type type = ColumnListParser(tokens).WholeType();
  AssignFreshIds(type.fields, 0);
  return type;
}

}  // namespace calve
