package calve.flink;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;

/** Gives all of the source's state one version. docs/formats.md describes it. */
final class StateSerializer<T> implements SimpleVersionedSerializer<T> {
  private static final int VERSION = 1;

  interface Writer<T> {
    void write(T state, DataOutputView out) throws IOException;
  }

  interface Reader<T> {
    T read(DataInputView in) throws IOException;
  }

  private final Writer<T> writer;
  private final Reader<T> reader;

  StateSerializer(Writer<T> writer, Reader<T> reader) {
    this.writer = writer;
    this.reader = reader;
  }

  /** Of any length, unlike writeUTF(). */
  static void writeText(String text, DataOutputView out) throws IOException {
    BytePrimitiveArraySerializer.INSTANCE.serialize(text.getBytes(StandardCharsets.UTF_8), out);
  }

  static String readText(DataInputView in) throws IOException {
    return new String(BytePrimitiveArraySerializer.INSTANCE.deserialize(in), StandardCharsets.UTF_8);
  }

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(T state) throws IOException {
    DataOutputSerializer out = new DataOutputSerializer(256);
    writer.write(state, out);
    return out.getCopyOfBuffer();
  }

  @Override
  public T deserialize(int version, byte[] bytes) throws IOException {
    if (version != VERSION) {
      throw new IOException("the source's state has version " + version + ", which a newer Calve wrote");
    }
    return reader.read(new DataInputDeserializer(bytes));
  }
}
