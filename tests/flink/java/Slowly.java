package calve.flink;

import java.io.File;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.table.functions.ScalarFunction;

/** Holds a job back until a file exists, so that a test can stop it part of the way through. */
public final class Slowly extends ScalarFunction {
  private boolean hurries;

  public Long eval(Long value, String flag) {
    hurries = hurries || new File(flag).exists();
    if (!hurries) {
      LockSupport.parkNanos(1_000_000);
    }
    return value;
  }
}
