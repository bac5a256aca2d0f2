#include "catalog/hive/thrift_value.h"

#include <thrift/protocol/TProtocol.h>

#include <algorithm>
#include <bit>

namespace calve {

namespace wire = apache::thrift::protocol;

ThriftValue::ThriftValue() : type_(wire::T_STRUCT) {}

ThriftValue ThriftValue::Struct(std::initializer_list<std::pair<FieldId, ThriftValue>> fields) {
  ThriftValue value;
  for (const auto& [id, field] : fields) value.Set(id, field);
  return value;
}

ThriftValue ThriftValue::Bool(bool value) {
  ThriftValue flag(wire::T_BOOL);
  flag.number_ = value ? 1 : 0;
  return flag;
}

ThriftValue ThriftValue::Int(int32_t value) {
  ThriftValue number(wire::T_I32);
  number.number_ = value;
  return number;
}

ThriftValue ThriftValue::Long(int64_t value) {
  ThriftValue number(wire::T_I64);
  number.number_ = value;
  return number;
}

ThriftValue ThriftValue::Text(std::string value) {
  ThriftValue text(wire::T_STRING);
  text.text_ = std::move(value);
  return text;
}

ThriftValue ThriftValue::TextList(const std::vector<std::string>& values) {
  ThriftValue list(wire::T_LIST);
  list.item_type_ = wire::T_STRING;
  for (const std::string& value : values) list.items_.push_back(Text(value));
  return list;
}

ThriftValue ThriftValue::TextMap(const Properties& values) {
  ThriftValue map(wire::T_MAP);
  map.key_type_ = map.item_type_ = wire::T_STRING;
  for (const auto& [key, value] : values) {
    map.items_.push_back(Text(key));
    map.items_.push_back(Text(value));
  }
  return map;
}

ThriftValue ThriftValue::StructList(std::vector<ThriftValue> values) {
  ThriftValue list(wire::T_LIST);
  list.item_type_ = wire::T_STRUCT;
  list.items_ = std::move(values);
  return list;
}

Properties ThriftValue::text_map() const {
  Properties map;
  if (type_ != wire::T_MAP) return map;
  for (size_t at = 0; at < items_.size(); at += 2) map[items_[at].text_] = items_[at + 1].text_;
  return map;
}

const ThriftValue& ThriftValue::operator[](FieldId id) const {
  static const ThriftValue kMissing;
  const auto found = std::ranges::find(ids_, id);
  return found == ids_.end() ? kMissing : items_[found - ids_.begin()];
}

void ThriftValue::Set(FieldId id, ThriftValue value) {
  Remove(id);
  ids_.push_back(id);
  items_.push_back(std::move(value));
}

void ThriftValue::Remove(FieldId id) {
  const auto found = std::ranges::find(ids_, id);
  if (found == ids_.end()) return;
  items_.erase(items_.begin() + (found - ids_.begin()));
  ids_.erase(found);
}

ThriftValue ThriftValue::ReadStruct(wire::TProtocol& protocol) {
  ThriftValue value;
  value.Read(protocol);
  return value;
}

void ThriftValue::Read(wire::TProtocol& protocol) {
  const auto read = [&]<typename T>(uint32_t (wire::TProtocol::*method)(T&)) {
    T value{};
    (protocol.*method)(value);
    return value;
  };
  switch (type_) {
    case wire::T_BOOL:
      number_ = read.operator()<bool>(&wire::TProtocol::readBool) ? 1 : 0;
      break;
    case wire::T_BYTE:
      number_ = static_cast<uint8_t>(read(&wire::TProtocol::readByte));
      break;
    case wire::T_I16:
      number_ = read(&wire::TProtocol::readI16);
      break;
    case wire::T_I32:
      number_ = read(&wire::TProtocol::readI32);
      break;
    case wire::T_I64:
      number_ = read(&wire::TProtocol::readI64);
      break;
    case wire::T_DOUBLE:
      number_ = std::bit_cast<int64_t>(read(&wire::TProtocol::readDouble));
      break;
    case wire::T_STRING:
      protocol.readBinary(text_);
      break;
    default:
      ReadContainer(protocol);
  }
}

// Nothing is reserved: a size is believed only as far as its items arrive.
void ThriftValue::ReadContainer(wire::TProtocol& protocol) {
  const wire::TInputRecursionTracker depth(protocol);
  const auto read_item = [&](wire::TType type) {
    items_.emplace_back(ThriftValue(static_cast<int8_t>(type))).Read(protocol);
  };
  wire::TType key = wire::T_STOP;
  wire::TType item = wire::T_STOP;
  uint32_t size = 0;
  if (type_ == wire::T_STRUCT) {
    std::string name;
    protocol.readStructBegin(name);
    for (FieldId id = 0; protocol.readFieldBegin(name, item, id), item != wire::T_STOP; protocol.readFieldEnd()) {
      ids_.push_back(id);
      read_item(item);
    }
    protocol.readStructEnd();
  } else if (type_ == wire::T_MAP) {
    for (protocol.readMapBegin(key, item, size); size > 0; --size) {
      read_item(key);
      read_item(item);
    }
    protocol.readMapEnd();
  } else if (type_ == wire::T_LIST || type_ == wire::T_SET) {
    // The binary protocol spells the two alike.
    for (protocol.readListBegin(item, size); size > 0; --size) read_item(item);
    protocol.readListEnd();
  } else {
    throw wire::TProtocolException(wire::TProtocolException::INVALID_DATA, "a value of an unknown type");
  }
  key_type_ = static_cast<int8_t>(key);
  item_type_ = static_cast<int8_t>(item);
}

void ThriftValue::Write(wire::TProtocol& protocol) const {
  const auto size = static_cast<uint32_t>(items_.size());
  switch (type_) {
    case wire::T_BOOL:
      protocol.writeBool(number_ != 0);
      break;
    case wire::T_BYTE:
      protocol.writeByte(static_cast<int8_t>(number_));
      break;
    case wire::T_I16:
      protocol.writeI16(static_cast<int16_t>(number_));
      break;
    case wire::T_I32:
      protocol.writeI32(static_cast<int32_t>(number_));
      break;
    case wire::T_I64:
      protocol.writeI64(number_);
      break;
    case wire::T_DOUBLE:
      protocol.writeDouble(std::bit_cast<double>(number_));
      break;
    case wire::T_STRING:
      protocol.writeBinary(text_);
      break;
    case wire::T_STRUCT:
      protocol.writeStructBegin("");
      for (size_t at = 0; at < size; ++at) {
        protocol.writeFieldBegin("", static_cast<wire::TType>(items_[at].type_), ids_[at]);
        items_[at].Write(protocol);
        protocol.writeFieldEnd();
      }
      protocol.writeFieldStop();
      protocol.writeStructEnd();
      break;
    case wire::T_MAP:
      protocol.writeMapBegin(static_cast<wire::TType>(key_type_), static_cast<wire::TType>(item_type_), size / 2);
      for (const ThriftValue& each : items_) each.Write(protocol);
      protocol.writeMapEnd();
      break;
    default:
      protocol.writeListBegin(static_cast<wire::TType>(item_type_), size);
      for (const ThriftValue& each : items_) each.Write(protocol);
      protocol.writeListEnd();
  }
}

}  // namespace calve
