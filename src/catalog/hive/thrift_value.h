#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "spec/properties.h"

namespace apache::thrift::protocol {
class TProtocol;
}

namespace calve {

// Any Thrift value, without its IDL. A struct keeps the fields that Calve does not know, so what is read, changed and
// written back loses nothing that a newer server has added.
class ThriftValue {
 public:
  using FieldId = int16_t;

  ThriftValue();  // An empty struct.

  static ThriftValue Struct(std::initializer_list<std::pair<FieldId, ThriftValue>> fields);
  static ThriftValue Bool(bool value);
  static ThriftValue Int(int32_t value);  // Also an enum.
  static ThriftValue Long(int64_t value);
  static ThriftValue Text(std::string value);
  static ThriftValue TextList(const std::vector<std::string>& values);
  static ThriftValue TextMap(const Properties& values);
  static ThriftValue StructList(std::vector<ThriftValue> values);

  // A value of another type, or a missing field, reads as empty.
  int64_t number() const { return number_; }
  const std::string& text() const { return text_; }
  const std::vector<ThriftValue>& items() const { return items_; }  // Of a list, or a struct's fields.
  const std::vector<FieldId>& field_ids() const { return ids_; }
  Properties text_map() const;
  const ThriftValue& operator[](FieldId id) const;

  void Set(FieldId id, ThriftValue value);
  void Remove(FieldId id);

  // Both throw the library's exceptions.
  static ThriftValue ReadStruct(apache::thrift::protocol::TProtocol& protocol);
  void Write(apache::thrift::protocol::TProtocol& protocol) const;

 private:
  explicit ThriftValue(int8_t type) : type_(type) {}

  void Read(apache::thrift::protocol::TProtocol& protocol);
  void ReadContainer(apache::thrift::protocol::TProtocol& protocol);

  int8_t type_;
  int8_t key_type_ = 0;
  int8_t item_type_ = 0;
  int64_t number_ = 0;  // A double's bits.
  std::string text_;
  std::vector<FieldId> ids_;
  std::vector<ThriftValue> items_;  // For a map, keys and values in turn.
};

}  // namespace calve
