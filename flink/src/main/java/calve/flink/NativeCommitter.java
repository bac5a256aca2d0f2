package calve.flink;

import java.util.List;

/** A calve::SinkCommitter, whose header gives the contracts. */
final class NativeCommitter extends NativeHandle {
  /** What it counts, with the names of the metrics. */
  enum Figure {
    PENDING("pendingCheckpoints"),
    FAILED_COMMITS("failedCommits"),
    LAST_COMMIT_MILLIS("lastCommitMillis"),
    LAST_CHECKPOINT("lastCommittedCheckpoint"),
    RECORDS("committedRecords"),
    FILES("committedFiles"),
    BYTES("committedBytes");

    final String metric;

    Figure(String metric) {
      this.metric = metric;
    }
  }

  /** {@code restored} is null for a job that starts without state. */
  NativeCommitter(NativeTable table, String sink, byte[] restored, List<String> key, boolean overwrites,
      long memoryBytes, String spillFolder) {
    super(() -> open(table.handle, sink, restored, key.toArray(String[] ::new), overwrites, memoryBytes, spillFolder));
  }

  void add(byte[] writerResult) {
    add(handle, writerResult);
  }

  byte[] snapshot(long checkpoint) {
    return snapshot(handle, checkpoint);
  }

  void complete(long checkpoint) {
    complete(handle, checkpoint);
  }

  void endInput() {
    endInput(handle);
  }

  boolean awaitCommits(long millis) {
    return awaitCommits(handle, millis);
  }

  void finish() {
    finish(handle);
  }

  long get(Figure figure) {
    return figure(handle, figure.ordinal());
  }

  @Override
  public void close() {
    super.close();
    NativeWriter.returnMemory();
  }

  private static native long open(
      long table, String sink, byte[] restored, String[] key, boolean overwrites, long memoryBytes, String spillFolder);

  private static native void add(long committer, byte[] result);

  private static native byte[] snapshot(long committer, long checkpoint);

  private static native void complete(long committer, long checkpoint);

  private static native void endInput(long committer);

  private static native boolean awaitCommits(long committer, long millis);

  private static native void finish(long committer);

  private static native long figure(long committer, int figure);
}
