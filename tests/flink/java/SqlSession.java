package calve.flink;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.types.variant.Variant;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.ExceptionUtils;

/** A TableEnvironment that takes JSON requests on standard input. tests/support/flink.py is its client. */
public final class SqlSession {
  private final List<CloseableIterator<Row>> results = new ArrayList<>();
  private TableEnvironment tables;

  public static void main(String[] args) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    SqlSession session = new SqlSession();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      try {
        replies.println(Json.of(Map.of("result", session.handle(Json.parse(line)))));
      } catch (Throwable failure) {
        replies.println(Json.of(Map.of("error", ExceptionUtils.stringifyException(failure))));
      }
    }
    System.exit(0);
  }

  private Object handle(JsonNode request) throws Exception {
    String op = request.get("op").asText();
    Configuration settings = Configuration.fromMap(Json.stringMap(request.path("settings")));
    if (op.equals("reset")) {
      Configuration all = GlobalConfiguration.loadConfiguration();
      all.addAll(settings);
      tables = TableEnvironment.create(all);
    } else if (op.equals("set")) {
      tables.getConfig().addConfiguration(settings);
    } else if (op.equals("start")) {
      TableResult result = tables.executeSql(request.get("sql").asText());
      results.add(result.collect());
      String job = result.getJobClient().map(client -> client.getJobID().toString()).orElse("");
      return Map.of("number", results.size() - 1, "job", job);
    } else {
      return take(results.get(request.get("number").asInt()), request.get("count").asInt());
    }
    return true;
  }

  /** Each row is its kind and then its values. */
  private static List<Object> take(CloseableIterator<Row> result, int count) {
    List<Object> rows = new ArrayList<>();
    while (rows.size() != count && result.hasNext()) {
      Row row = result.next();
      rows.add(List.of(row.getKind().shortString(), plain(row)));
    }
    return rows;
  }

  private static Object plain(Object value) {
    if (value instanceof Row row) {
      List<Object> fields = new ArrayList<>();
      for (int at = 0; at < row.getArity(); at++) {
        fields.add(plain(row.getField(at)));
      }
      return fields;
    }
    if (value instanceof Map<?, ?> map) {
      Map<String, Object> entries = new LinkedHashMap<>();
      map.forEach((key, item) -> entries.put(String.valueOf(plain(key)), plain(item)));
      return entries;
    }
    if (value instanceof Object[] items) {
      return Arrays.stream(items).map(SqlSession::plain).toList();
    }
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    if (value instanceof BigDecimal number) {
      return number.toPlainString();
    }
    if (value instanceof Variant variant) {
      return Json.parse(variant.toJson());
    }
    return value instanceof Temporal ? value.toString() : value;
  }
}
