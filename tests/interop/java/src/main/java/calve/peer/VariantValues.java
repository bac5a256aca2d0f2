package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.iceberg.variants.ShreddedObject;
import org.apache.iceberg.variants.ValueArray;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantMetadata;
import org.apache.iceberg.variants.VariantValue;
import org.apache.iceberg.variants.Variants;

/** Converts between variants and JSON. On the way in, {"$date": "2024-02-29"} and the like choose a type. */
final class VariantValues {
  static Variant fromJson(JsonNode json) {
    Set<String> names = new TreeSet<>();
    collectNames(json, names);
    VariantMetadata metadata = Variants.metadata(names);
    return Variant.of(metadata, valueOf(json, metadata));
  }

  /** For the types that JSON has. */
  static Object toJson(VariantValue value) {
    return switch (value.type()) {
      case OBJECT -> {
        Map<String, Object> object = new LinkedHashMap<>();
        value.asObject().fieldNames().forEach(name -> object.put(name, toJson(value.asObject().get(name))));
        yield object;
      }
      case ARRAY ->
        IntStream.range(0, value.asArray().numElements()).mapToObj(i -> toJson(value.asArray().get(i))).toList();
      default -> value.asPrimitive().get();
    };
  }

  private static void collectNames(JsonNode json, Set<String> names) {
    json.fieldNames().forEachRemaining(names::add);
    json.forEach(child -> collectNames(child, names));
  }

  private static VariantValue valueOf(JsonNode json, VariantMetadata metadata) {
    return switch (json.getNodeType()) {
      case OBJECT -> objectOf(json, metadata);
      case ARRAY -> {
        ValueArray array = Variants.array();
        json.forEach(item -> array.add(valueOf(item, metadata)));
        yield array;
      }
      case STRING -> Variants.of(json.asText());
      case BOOLEAN -> Variants.of(json.booleanValue());
      case NUMBER -> json.isIntegralNumber() ? Variants.of(json.longValue()) : Variants.of(json.doubleValue());
      default -> Variants.ofNull();
    };
  }

  private static VariantValue objectOf(JsonNode json, VariantMetadata metadata) {
    ShreddedObject object = Variants.object(metadata);
    for (Map.Entry<String, JsonNode> field : json.properties()) {
      if (field.getKey().startsWith("$")) {
        return typed(field.getKey().substring(1), field.getValue().asText());
      }
      object.put(field.getKey(), valueOf(field.getValue(), metadata));
    }
    return object;
  }

  private static VariantValue typed(String type, String text) {
    return switch (type) {
      case "int8" -> Variants.of(Byte.parseByte(text));
      case "int16" -> Variants.of(Short.parseShort(text));
      case "int32" -> Variants.of(Integer.parseInt(text));
      case "float" -> Variants.of(Float.parseFloat(text));
      case "decimal" -> Variants.of(new BigDecimal(text));
      case "date" -> Variants.ofIsoDate(text);
      case "time" -> Variants.ofIsoTime(text);
      case "timestamp" -> Variants.ofIsoTimestampntz(text);
      case "timestamptz" -> Variants.ofIsoTimestamptz(text);
      case "timestamp_ns" -> Variants.ofIsoTimestampntzNanos(text);
      case "timestamptz_ns" -> Variants.ofIsoTimestamptzNanos(text);
      case "binary" -> Variants.of(ByteBuffer.wrap(HexFormat.of().parseHex(text)));
      case "uuid" -> Variants.ofUUID(text);
      default -> throw new IllegalArgumentException("no variant type named " + type);
    };
  }
}
