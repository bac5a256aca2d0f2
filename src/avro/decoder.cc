#include "avro/decoder.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace calve::avro {
namespace {

// A level of data may be a union, an array and a record of key and value.
constexpr int64_t kNodesPerLevel = 3;

bool IsVarint(const Node* type) { return type->kind == Kind::kInt || type->kind == Kind::kLong; }

// How many numbers make up a value of this type; 0 if it holds anything else.
size_t VarintsIn(const Node& type) {
  if (IsVarint(&type)) return 1;
  return std::ranges::all_of(type.fields, IsVarint, &RecordField::type) ? type.fields.size() : 0;
}

}  // namespace

void Decoder::Refuse(const char* cause) { throw Error(ErrorKind::kInvalid, cause); }

void Decoder::SkipAt(const Node& type, int32_t depth) {
  if (type.takes_no_bytes) return;
  if (depth > kNodesPerLevel * ProcessLimits().nesting) {
    Refuse("a value is nested too deeply. Raise the limit with --max-nesting");
  }
  switch (type.kind) {
    case Kind::kNull:
      break;
    case Kind::kBoolean:
      Boolean();
      break;
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum:
      Long();
      break;
    case Kind::kFloat:
      Float();
      break;
    case Kind::kDouble:
      Double();
      break;
    case Kind::kBytes:
    case Kind::kString:
      Bytes();
      break;
    case Kind::kFixed:
      Fixed(type.size);
      break;
    case Kind::kRecord:
      for (const RecordField& field : type.fields) SkipAt(*field.type, depth + 1);
      break;
    case Kind::kArray:
    case Kind::kMap:
      SkipItems(type, depth + 1);
      break;
    case Kind::kUnion:
      SkipAt(*type.branches[Index(type.branches.size())], depth + 1);
      break;
  }
}

void Decoder::SkipItems(const Node& type, int32_t depth) {
  const bool has_keys = type.kind == Kind::kMap;
  const size_t varints = has_keys ? 0 : VarintsIn(*type.items);
  for (int64_t count = Long(); count != 0; count = Long()) {
    if (count < 0) {
      Bytes();  // The block states its size.
      continue;
    }
    if (!has_keys && type.items->takes_no_bytes) continue;
    if (static_cast<size_t>(count) > remaining()) Refuse(kEndsEarly);
    if (varints != 0) {
      SkipVarints(count * varints);
      continue;
    }
    for (; count != 0; --count) {
      if (has_keys) Bytes();
      SkipAt(*type.items, depth);
    }
  }
}

// A number ends at a byte whose top bit is clear, so those are counted eight bytes at a time.
void Decoder::SkipVarints(size_t count) {
  constexpr uint64_t kLowBits = 0x0101'0101'0101'0101;
  while (count >= 8 && remaining() >= 8) count -= (((~Raw<uint64_t>() >> 7) & kLowBits) * kLowBits) >> 56;
  while (count != 0) count -= Byte() < 0x80 ? 1 : 0;
}

}  // namespace calve::avro
