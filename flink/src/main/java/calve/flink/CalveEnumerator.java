package calve.flink;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.FlinkRuntimeException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Plans in a worker thread, and hands a split to each reader that asks. All else runs in the coordinator's thread. */
final class CalveEnumerator implements SplitEnumerator<CalveSplit, EnumeratorState> {
  private static final Logger LOG = LoggerFactory.getLogger(CalveEnumerator.class);
  private static final int MOST_PENDING = 10_000; // Past it, new commits wait.

  private final CalveTable table;
  private final ReadRequest request;
  private final SplitEnumeratorContext<CalveSplit> context;
  private final Deque<CalveSplit> pending;
  private final Set<Integer> waiting = new LinkedHashSet<>();
  private String position;
  private long splits;
  private boolean isPlanning;
  private volatile NativePlanner planner;
  private volatile boolean isClosed;

  CalveEnumerator(
      CalveTable table, ReadRequest request, SplitEnumeratorContext<CalveSplit> context, EnumeratorState state) {
    this.table = table;
    this.request = request;
    this.context = context;
    pending = new ArrayDeque<>(state.pending());
    position = state.position();
    splits = state.splits();
  }

  @Override
  public void start() {
    planMore();
    if (!request.isBounded()) {
      long interval = request.pollInterval().toMillis();
      context.callAsync(() -> null, (nothing, failure) -> planMore(), interval, interval);
    }
  }

  private void planMore() {
    boolean canWait = !request.isBounded() && pending.size() >= MOST_PENDING; // A bounded read plans only once.
    if (!isPlanning && !position.isEmpty() && !canWait) {
      isPlanning = true;
      String from = position;
      context.callAsync(() -> plan(from), this::takePlan);
    }
  }

  private String[] plan(String from) {
    try {
      if (planner == null) {
        try (NativeTable loaded = table.load()) {
          planner = new NativePlanner(loaded, request);
        }
      }
      return planner.plan(from);
    } finally {
      if (isClosed) {
        close();
      }
    }
  }

  private void takePlan(String[] texts, Throwable failure) {
    isPlanning = false;
    if (isClosed) {
      return;
    }
    if (failure instanceof CalveException fault && fault.kind() == CalveException.Kind.UNAVAILABLE
        && !request.isBounded()) {
      LOG.warn("will try again to plan {}: {}", table, fault.getMessage());
      return;
    }
    if (failure != null) {
      throw new FlinkRuntimeException("cannot plan the read of " + table, failure);
    }
    for (int at = 0; at + 1 < texts.length; at += 2) {
      pending.add(new CalveSplit(Long.toString(splits++), texts[at], texts[at + 1]));
    }
    position = texts[texts.length - 1];
    assign();
  }

  private void assign() {
    waiting.retainAll(context.registeredReaders().keySet());
    for (Iterator<Integer> readers = waiting.iterator(); readers.hasNext(); readers.remove()) {
      if (!pending.isEmpty()) {
        context.assignSplit(pending.remove(), readers.next());
      } else if (position.isEmpty() && request.isBounded()) { // Some sinks cannot checkpoint once a task has ended.
        context.signalNoMoreSplits(readers.next());
      } else {
        return;
      }
    }
  }

  @Override
  public void handleSplitRequest(int reader, String host) {
    waiting.add(reader);
    assign();
  }

  @Override
  public void addSplitsBack(List<CalveSplit> returned, int reader) {
    waiting.remove(reader);
    for (int at = returned.size() - 1; at >= 0; at--) {
      pending.addFirst(returned.get(at));
    }
    assign();
  }

  @Override
  public void addReader(int reader) {}

  @Override
  public EnumeratorState snapshotState(long checkpoint) {
    return new EnumeratorState(position, splits, List.copyOf(pending));
  }

  @Override
  public void close() {
    isClosed = true;
    if (planner != null) {
      planner.close();
    }
  }
}
