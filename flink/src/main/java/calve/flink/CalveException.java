package calve.flink;

/** Any failure of the native library. The message says what failed, where, and what to do. */
public final class CalveException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** In the order of ErrorKind in include/calve/error.h, which explains them, and then a fault of our own. */
  public enum Kind { USAGE, INVALID, NOT_FOUND, ALREADY_EXISTS, CONFLICT, IO, UNAVAILABLE, OUTCOME_UNKNOWN, INTERNAL }

  private final Kind kind;

  CalveException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  public Kind kind() {
    return kind;
  }
}
