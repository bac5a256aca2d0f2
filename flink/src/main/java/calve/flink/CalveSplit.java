package calve.flink;

import java.io.IOException;
import java.util.List;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Some work for a reader, and how far it has come. Only src/flink/source reads the two texts. */
public record CalveSplit(String splitId, String work, String position) implements SourceSplit {
  void write(DataOutputView out) throws IOException {
    for (String text : List.of(splitId, work, position)) {
      StateSerializer.writeText(text, out);
    }
  }

  static CalveSplit read(DataInputView in) throws IOException {
    return new CalveSplit(StateSerializer.readText(in), StateSerializer.readText(in), StateSerializer.readText(in));
  }

  /** Flink logs splits, and the work may hold the keys of encrypted files. */
  @Override
  public String toString() {
    return "split " + splitId + " at " + position;
  }
}
