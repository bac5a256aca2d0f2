#pragma once

#include <vector>

#include "avro/decoder.h"
#include "spec/type.h"

namespace calve {

// How to read one field of a file's records. A plan is made once for a file, so that its records are decoded with no
// look-up by name or id and no check of types.
struct ReadStep {
  static constexpr FieldId kSkip = -1;

  FieldId id = kSkip;
  int8_t null_branch = -1;           // Where the field is a union with null.
  const avro::Node* type = nullptr;  // Without that union.
  const Field* field = nullptr;      // What it is read as; null if it is skipped.
  std::vector<ReadStep> children;    // A struct's fields in the file's order; a list's element; a map's key and value.

  // Reads the union's branch, if any. False for null, which is an error in a required field.
  bool Present(avro::Decoder& in) const {
    if (null_branch < 0 || in.Index(2) != static_cast<size_t>(null_branch)) return true;
    if (field->required) RefuseNull();
    return false;
  }

  [[noreturn]] void RefuseNull() const;

  // The child with this field id; null if the file has none.
  const ReadStep* Find(FieldId child_id) const;
};

// Matches a file's record to `wanted` by field id. kInvalid if a required field is missing or a type does not fit. The
// plan points into both arguments.
ReadStep PlanRecord(const avro::Node& record, const std::vector<Field>& wanted);

// Calls `read` with the step of each wanted field that is not null, and skips the others.
template <typename Read>
void ReadPlannedFields(avro::Decoder& in, const ReadStep& record, const Read& read) {
  for (const ReadStep& step : record.children) {
    if (step.field == nullptr) {
      in.Skip(*step.type);
    } else if (step.Present(in)) {
      read(step);
    }
  }
}

// Each reads a number that a sound file keeps within bounds: not negative, and for the second at most `last`.
int64_t ReadNonNegative(avro::Decoder& in, const ReadStep& step, int64_t most = int64_t{1} << 62);
template <typename Enum>
Enum ReadEnum(avro::Decoder& in, const ReadStep& step, Enum last) {
  return static_cast<Enum>(ReadNonNegative(in, step, static_cast<int64_t>(last)));
}

// A value of a primitive type, widened to the type that is wanted.
Value ReadPlannedValue(avro::Decoder& in, const ReadStep& step);

}  // namespace calve
