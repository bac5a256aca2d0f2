package calve.flink;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.RowKind;

/** Plays Flink's part to native writers and committers, on JSON requests. tests/support/flink_sink.py is its client. */
public final class SinkDriver {
  private final Map<Long, NativeHandle> open = new HashMap<>();

  public static void main(String[] args) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    SinkDriver driver = new SinkDriver();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      // Flink's threads come and go too, that which first loads the library among them.
      JsonNode request = Json.parse(line);
      Thread task = new Thread(() -> System.out.println(Json.of(driver.reply(request))));
      task.setUncaughtExceptionHandler((thread, failure) -> System.out.println(failure));
      task.start();
      task.join();
    }
  }

  private Map<String, Object> reply(JsonNode request) {
    try {
      Native.load();
      return Map.of("result", handle(request));
    } catch (CalveException failure) {
      return Map.of("error", failure.kind() + ": " + failure.getMessage());
    }
  }

  private Object handle(JsonNode request) {
    NativeHandle target = open.get(request.path("handle").asLong());
    long checkpoint = request.path("checkpoint").asLong();
    switch (request.get("op").asText()) {
      case "writer", "committer" -> {
        NativeHandle opened = open(request);
        open.put(opened.handle, opened);
        return opened.handle;
      }
      case "write" -> request.get("rows").forEach(row -> ((NativeWriter) target).write(toRow(row)));
      case "hand_over" -> {
        byte[] result = ((NativeWriter) target).finish();
        return result == null ? "" : Base64.getEncoder().encodeToString(result);
      }
      case "add" -> ((NativeCommitter) target).add(Base64.getDecoder().decode(request.get("result").asText()));
      case "snapshot" -> {
        return new String(((NativeCommitter) target).snapshot(checkpoint), StandardCharsets.UTF_8);
      }
      case "complete" -> ((NativeCommitter) target).complete(checkpoint);
      case "end_input" -> ((NativeCommitter) target).endInput();
      case "await" -> {
        return ((NativeCommitter) target).awaitCommits(request.get("millis").asLong());
      }
      case "finish" -> ((NativeCommitter) target).finish();
      case "close" -> target.close();
      case "close_all" -> open.values().forEach(NativeHandle::close);
      case "held" -> {
        return List.of(NativeHandle.count(), NativeWriter.batchBytes());
      }
      default -> throw new IllegalArgumentException(request.toString());
    }
    return true;
  }

  private static NativeHandle open(JsonNode request) {
    List<String> key = new ArrayList<>();
    request.path("key").forEach(name -> key.add(name.asText()));
    long memory = request.get("memory").asLong();
    try (NativeTable table = CalveTable.of("default", Json.stringMap(request.get("catalog")), "db", "t").load()) {
      if (request.get("op").asText().equals("writer")) {
        RowType type =
            (RowType) LogicalTypeParser.parse(request.get("type").asText(), SinkDriver.class.getClassLoader());
        return new NativeWriter(table, type, key, memory);
      }
      byte[] state =
          request.hasNonNull("state") ? request.get("state").asText().getBytes(StandardCharsets.UTF_8) : null;
      return new NativeCommitter(table, request.get("sink").asText(), state, key,
          request.path("overwrites").asBoolean(), memory, System.getProperty("java.io.tmpdir"));
    }
  }

  /** Its kind, such as "+I", and then its values. */
  private static GenericRowData toRow(JsonNode given) {
    GenericRowData row = new GenericRowData(given.size() - 1);
    for (RowKind kind : RowKind.values()) {
      if (kind.shortString().equals(given.get(0).asText())) {
        row.setRowKind(kind);
      }
    }
    for (int at = 1; at < given.size(); at++) {
      row.setField(at - 1, toValue(given.get(at)));
    }
    return row;
  }

  /** A list is a map's key and value, and {"bytes": BASE64} is a string of any bytes. */
  private static Object toValue(JsonNode value) {
    if (value.isArray()) {
      Map<Object, Object> map = new HashMap<>();
      map.put(toValue(value.get(0)), toValue(value.get(1)));
      return new GenericMapData(map);
    }
    if (value.isObject()) {
      return StringData.fromBytes(Base64.getDecoder().decode(value.get("bytes").asText()));
    }
    return value.isNull() ? null : value.isTextual() ? StringData.fromString(value.asText()) : (Object) value.asLong();
  }
}
