package calve.flink;

/** See src/flink/source/planner.cc. For one thread at a time. */
final class NativePlanner extends NativeHandle {
  NativePlanner(NativeTable table, ReadRequest request) {
    super(() -> open(table.handle, request.toJson()));
  }

  /** The work and position of each new split, and last the planner's next position, which is empty at the end. */
  String[] plan(String position) {
    return plan(handle, position);
  }

  // These two are for ReadRequest, which as a record can have no native method. See src/flink/source/read_options.cc.

  static native String resolve(long table, String metadataTable, String[] options, boolean ownSchema);

  static native String[] offsets(long table, String stream, String topic);

  private static native long open(long table, String request);

  private static native String[] plan(long planner, String position);
}
