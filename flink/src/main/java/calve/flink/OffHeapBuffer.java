package calve.flink;

import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;

/** Memory that native code can read. It grows on demand, and each access is checked against its bounds. */
final class OffHeapBuffer implements AutoCloseable {
  private MemorySegment memory;

  /** Room for at least that many bytes. Growing keeps the contents and moves them. */
  MemorySegment reserve(long bytes) {
    return memory != null && bytes <= memory.size() ? memory : grow(bytes);
  }

  long address() {
    return reserve(0).getAddress();
  }

  private MemorySegment grow(long bytes) {
    if (bytes > Integer.MAX_VALUE) {
      throw new CalveException(CalveException.Kind.INVALID, "a row is larger than 2 GiB");
    }
    int size = (int) Math.min(Integer.MAX_VALUE, Math.max(256, bytes + bytes / 2));
    MemorySegment larger = MemorySegmentFactory.allocateOffHeapUnsafeMemory(size, null, () -> {});
    if (memory != null) {
      memory.copyTo(0, larger, 0, memory.size());
      memory.free();
    }
    memory = larger;
    return memory;
  }

  @Override
  public void close() {
    if (memory != null) {
      memory.free();
      memory = null;
    }
  }
}
