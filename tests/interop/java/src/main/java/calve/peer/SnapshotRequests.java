package calve.peer;

import java.util.Map;

/** Changes a table's history. */
final class SnapshotRequests {
  static final Map<String, Peer.Handler> HANDLERS =
      Map.of("expire_snapshots", SnapshotRequests::expireSnapshots, "roll_back", SnapshotRequests::rollBack);

  /** Keeps only the current snapshot, and deletes the files that it does not need. */
  private static Object expireSnapshots(Request request) {
    request.table().expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
    return null;
  }

  private static Object rollBack(Request request) {
    request.table().manageSnapshots().rollbackTo(request.get("snapshot").asLong()).commit();
    return null;
  }
}
