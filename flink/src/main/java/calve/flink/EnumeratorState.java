package calve.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * What a checkpoint holds of the enumerator.
 *
 * @param position how far planning has come. Empty once it has ended
 * @param splits how many have been made, which numbers the next
 * @param pending those that no reader has taken
 */
public record EnumeratorState(String position, long splits, List<CalveSplit> pending) {
  void write(DataOutputView out) throws IOException {
    StateSerializer.writeText(position, out);
    out.writeLong(splits);
    out.writeInt(pending.size());
    for (CalveSplit split : pending) {
      split.write(out);
    }
  }

  static EnumeratorState read(DataInputView in) throws IOException {
    EnumeratorState state = new EnumeratorState(StateSerializer.readText(in), in.readLong(), new ArrayList<>());
    for (int left = in.readInt(); left > 0; left--) {
      state.pending.add(CalveSplit.read(in));
    }
    return state;
  }
}
