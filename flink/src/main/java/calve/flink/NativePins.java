package calve.flink;

import java.util.NavigableMap;
import java.util.TreeMap;

/** The tags that keep the snapshots from which a consumer's checkpoints would go on. */
final class NativePins extends NativeHandle {
  private final NavigableMap<Long, String> held = new TreeMap<>();
  private String committed = "";

  NativePins(NativeTable table, String consumer) {
    super(() -> open(table.handle, consumer));
  }

  void hold(long checkpoint, String position) {
    // While changes flow, each new pin takes the old ones away in its own commit.
    if (position.equals(committed)) {
      tidy(handle);
    }
    pin(handle, position);
    held.put(checkpoint, position);
  }

  void noteComplete(long checkpoint) {
    NavigableMap<Long, String> complete = held.headMap(checkpoint, true);
    if (!complete.isEmpty()) {
      committed = complete.lastEntry().getValue();
      noteCommitted(handle, committed);
      complete.clear();
    }
  }

  private static native long open(long table, String consumer);

  private static native void pin(long pins, String cursor);

  private static native void noteCommitted(long pins, String cursor);

  private static native void tidy(long pins);
}
