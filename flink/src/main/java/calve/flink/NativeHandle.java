package calve.flink;

import java.util.function.LongSupplier;

/**
 * Owns one native object. Any thread may close it, even twice or during a call, and a later call is a
 * {@link CalveException}. Nothing but closing frees it.
 */
abstract class NativeHandle implements AutoCloseable {
  final long handle;

  /** Loads the library, and then calls {@code open}. */
  NativeHandle(LongSupplier open) {
    Native.load();
    handle = open.getAsLong();
  }

  @Override
  public void close() {
    release(handle);
  }

  /** How many are open in this process. */
  static native long count();

  private static native void release(long handle);
}
