package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.variants.Variant;

/** Converts between Iceberg's generic values and the form that `calve scan --output json` prints. */
final class Values {
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("HH:mm:ss.SSSSSS");
  private static final DateTimeFormatter LOCAL = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS");
  private static final DateTimeFormatter ZONED = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSxxx");
  private static final DateTimeFormatter LOCAL_NANOS = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSS");
  private static final DateTimeFormatter ZONED_NANOS =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSSSSxxx");

  static String hex(ByteBuffer bytes) {
    return HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes));
  }

  /** Jackson writes NaN and the infinities as the strings that Calve prints. */
  static Object toJson(Type type, Object value) {
    if (value == null) {
      return null;
    }
    return switch (type.typeId()) {
      case BOOLEAN, INTEGER, LONG, FLOAT, DOUBLE -> value;
      case STRING, UUID, DATE -> value.toString();
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case TIME -> TIME.format((LocalTime) value);
      case TIMESTAMP ->
        value instanceof OffsetDateTime zoned ? ZONED.format(zoned) : LOCAL.format((LocalDateTime) value);
      case TIMESTAMP_NANO ->
        value instanceof OffsetDateTime zoned ? ZONED_NANOS.format(zoned) : LOCAL_NANOS.format((LocalDateTime) value);
      case VARIANT -> VariantValues.toJson(((Variant) value).value());
      case FIXED, BINARY, GEOMETRY, GEOGRAPHY ->
        hex(value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : (ByteBuffer) value);
      case STRUCT -> structToJson(type.asStructType(), (Record) value);
      case LIST -> ((List<?>) value).stream().map(item -> toJson(type.asListType().elementType(), item)).toList();
      case MAP -> mapToJson(type.asMapType(), (Map<?, ?>) value);
      default -> throw new UnsupportedOperationException("no JSON form for " + type);
    };
  }

  static Object fromJson(Type type, JsonNode json) {
    if (json == null || json.isNull()) {
      return null;
    }
    String text = json.asText();
    return switch (type.typeId()) {
      case BOOLEAN -> json.booleanValue();
      case INTEGER -> json.intValue();
      case LONG -> json.longValue();
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> new BigDecimal(text);
      case DATE -> LocalDate.parse(text);
      case TIME -> LocalTime.parse(text);
      case TIMESTAMP ->
        ((Types.TimestampType) type).shouldAdjustToUTC() ? OffsetDateTime.parse(text) : LocalDateTime.parse(text);
      case TIMESTAMP_NANO ->
        ((Types.TimestampNanoType) type).shouldAdjustToUTC() ? OffsetDateTime.parse(text) : LocalDateTime.parse(text);
      case VARIANT -> VariantValues.fromJson(json);
      case STRING -> text;
      case UUID -> UUID.fromString(text);
      case FIXED -> HexFormat.of().parseHex(text);
      case BINARY, GEOMETRY, GEOGRAPHY -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
      case STRUCT -> structFromJson(type.asStructType(), json);
      case LIST -> json.valueStream().map(item -> fromJson(type.asListType().elementType(), item)).toList();
      case MAP -> mapFromJson(type.asMapType(), json);
      default -> throw new UnsupportedOperationException("no JSON form for " + type);
    };
  }

  private static Object structToJson(Types.StructType type, Record record) {
    Map<String, Object> object = new LinkedHashMap<>();
    type.fields().forEach(field -> object.put(field.name(), toJson(field.type(), record.getField(field.name()))));
    return object;
  }

  private static Record structFromJson(Types.StructType type, JsonNode json) {
    Record record = GenericRecord.create(type);
    type.fields().forEach(field -> record.setField(field.name(), fromJson(field.type(), json.get(field.name()))));
    return record;
  }

  private static Object mapToJson(Types.MapType type, Map<?, ?> map) {
    if (type.keyType().typeId() == Type.TypeID.STRING) {
      Map<String, Object> object = new LinkedHashMap<>();
      map.forEach((key, value) -> object.put(key.toString(), toJson(type.valueType(), value)));
      return object;
    }
    List<Object> pairs = new ArrayList<>();
    map.forEach((key, value) -> {
      Map<String, Object> pair = new LinkedHashMap<>();
      pair.put("key", toJson(type.keyType(), key));
      pair.put("value", toJson(type.valueType(), value));
      pairs.add(pair);
    });
    return pairs;
  }

  private static Object mapFromJson(Types.MapType type, JsonNode json) {
    Map<Object, Object> map = new LinkedHashMap<>();
    if (json.isObject()) {
      json.properties().forEach(entry -> map.put(entry.getKey(), fromJson(type.valueType(), entry.getValue())));
    } else {
      json.forEach(
          pair -> map.put(fromJson(type.keyType(), pair.get("key")), fromJson(type.valueType(), pair.get("value"))));
    }
    return map;
  }
}
