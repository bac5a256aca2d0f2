package calve.flink;

import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** The one committer of a sink. It passes Flink's events to the native one, and keeps that one's state. */
class CommitterOperator
    extends AbstractStreamOperator<Void> implements OneInputStreamOperator<byte[], Void>, BoundedOneInput {
  private static final long serialVersionUID = 1;

  private final CalveTable table;
  private final List<String> key;
  private final boolean overwrites;
  private final long memoryBytes;

  // A job's id alone would not do to name the sink: some deployments give every run the same.
  private final UUID plan = UUID.randomUUID();

  private transient NativeCommitter committer;
  private transient ListState<byte[]> state;
  private transient boolean hasInputEnded;
  private transient long lastCheckpoint; // The first after the end of the input, once that has come.

  CommitterOperator(CalveTable table, List<String> key, boolean overwrites, long memoryBytes) {
    this.table = table;
    this.key = key;
    this.overwrites = overwrites;
    this.memoryBytes = memoryBytes;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    state = context.getOperatorStateStore().getListState(
        new ListStateDescriptor<>("calve-sink", BytePrimitiveArraySerializer.INSTANCE));
    Iterator<byte[]> restored = state.get().iterator();
    String run = plan + "/" + getContainingTask().getEnvironment().getJobID();
    String sink = UUID.nameUUIDFromBytes(run.getBytes(StandardCharsets.UTF_8)).toString();
    String spillFolder = getContainingTask().getEnvironment().getIOManager().getSpillingDirectoriesPaths()[0];
    try (NativeTable loaded = table.load()) {
      committer = new NativeCommitter(
          loaded, sink, restored.hasNext() ? restored.next() : null, key, overwrites, memoryBytes, spillFolder);
    }
    lastCheckpoint = Long.MAX_VALUE;

    MetricGroup metrics = getMetricGroup().addGroup("calve");
    for (NativeCommitter.Figure figure : NativeCommitter.Figure.values()) {
      metrics.gauge(figure.metric, () -> committer.get(figure));
    }
  }

  @Override
  public void processElement(StreamRecord<byte[]> element) {
    committer.add(element.getValue());
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    state.update(List.of(committer.snapshot(context.getCheckpointId())));
    if (hasInputEnded) {
      lastCheckpoint = Math.min(lastCheckpoint, context.getCheckpointId());
    }
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    committer.complete(checkpoint);
    if (checkpoint >= lastCheckpoint) {
      finishCommits();
    }
  }

  @Override
  public void endInput() {
    hasInputEnded = true;
    StreamConfig task = getContainingTask().getConfiguration();
    boolean checkpointFollows = task.isCheckpointingEnabled()
        && task.getConfiguration().get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH);
    if (!checkpointFollows) {
      committer.endInput();
      finishCommits();
    }
  }

  private void finishCommits() {
    if (!awaitCommits()) {
      throw new CancelTaskException();
    }
    committer.finish();
  }

  /** False if the task is cancelled first. */
  private boolean awaitCommits() {
    while (!getContainingTask().isCanceled() && !getContainingTask().isFailing()) {
      if (committer.awaitCommits(100)) {
        return true;
      }
    }
    return false;
  }

  /** A job that is stopped with a savepoint ends only once the table has all that the savepoint covers. */
  @Override
  public void close() throws Exception {
    try (NativeCommitter closing = committer) {
      if (closing != null) {
        awaitCommits();
      }
    } finally {
      super.close();
    }
  }
}
