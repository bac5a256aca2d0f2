package calve.peer;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * Answers requests until its input ends. Each line in is {"op": NAME, ...}; each line out is {"result": ...} or
 * {"error": STACK_TRACE}.
 */
public final class Peer {
  static final ObjectMapper JSON = new ObjectMapper();

  /** Returns anything that Jackson can write. */
  interface Handler {
    Object handle(Request request) throws Exception;
  }

  private final Map<String, Handler> handlers = new HashMap<>();

  private Peer() {
    handlers.putAll(CatalogRequests.HANDLERS);
    handlers.putAll(ChangeRequests.HANDLERS);
    handlers.putAll(DefinitionRequests.HANDLERS);
    handlers.putAll(InspectRequests.HANDLERS);
    handlers.putAll(ManifestRequests.HANDLERS);
    handlers.putAll(ParquetRequests.HANDLERS);
    handlers.putAll(RowRequests.HANDLERS);
    handlers.putAll(PlanRequests.HANDLERS);
    handlers.putAll(ScanRequests.HANDLERS);
    handlers.putAll(SnapshotRequests.HANDLERS);
    handlers.putAll(WriteRequests.HANDLERS);
  }

  private Map<String, Object> answer(JsonNode body) {
    try (Request request = new Request(body)) {
      Handler handler = handlers.get(request.text("op"));
      if (handler == null) {
        throw new IllegalArgumentException("no request named " + request.text("op"));
      }
      return Collections.singletonMap("result", handler.handle(request));
    } catch (Exception failure) {
      StringWriter trace = new StringWriter();
      failure.printStackTrace(new PrintWriter(trace));
      return Map.of("error", trace.toString());
    }
  }

  public static void main(String[] args) throws IOException {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Peer peer = new Peer();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      replies.println(JSON.writeValueAsString(peer.answer(JSON.readTree(line))));
    }
    System.exit(0); // Iceberg's thread pools would delay the end.
  }
}
