#pragma once

#include <string>
#include <vector>

#include "avro/schema.h"

namespace calve {

// How the values of an Avro type are spelled at one place in a schema. Unlike the types, shapes form a tree.
struct AvroShape {
  const avro::Node* node = nullptr;
  std::string name;              // As a field of a record or a member of a union.
  std::vector<AvroShape> parts;  // Fields, branches or the item.

  // The type contains itself, which no column can, so from here on a value is a string of JSON.
  bool is_text = false;

  bool is_uuid = false;    // Of 16 bytes, to be spelled as text.
  bool is_choice = false;  // A union of several types besides null, which becomes a struct with a member for each.
};

// A type that is too deep or too wide for a table is a kInvalid error.
AvroShape ShapeOf(const avro::Node& root);

// The types as Kafka Connect's JSON converter states them.
std::string ConnectSchemaOf(const AvroShape& shape);

}  // namespace calve
