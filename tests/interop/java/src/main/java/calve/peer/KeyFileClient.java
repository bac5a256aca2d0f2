package calve.peer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.iceberg.encryption.Ciphers;
import org.apache.iceberg.encryption.KeyManagementClient;
import org.apache.iceberg.util.ByteBuffers;

/** Master keys from Calve's key file, which the catalog property encryption.key-file names. */
@SuppressWarnings("serial")
public final class KeyFileClient implements KeyManagementClient {
  private final Map<String, byte[]> masters = new HashMap<>();

  @Override
  public void initialize(Map<String, String> properties) {
    try {
      for (String line : Files.readAllLines(Path.of(properties.get("encryption.key-file")))) {
        int equals = line.lastIndexOf('=');
        if (equals > 0 && !line.strip().startsWith("#")) {
          masters.put(line.substring(0, equals).strip(), HexFormat.of().parseHex(line.substring(equals + 1).strip()));
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  @Override
  public ByteBuffer wrapKey(ByteBuffer key, String id) {
    return ByteBuffer.wrap(new Ciphers.AesGcmEncryptor(masters.get(id)).encrypt(ByteBuffers.toByteArray(key), null));
  }

  @Override
  public ByteBuffer unwrapKey(ByteBuffer key, String id) {
    return ByteBuffer.wrap(new Ciphers.AesGcmDecryptor(masters.get(id)).decrypt(ByteBuffers.toByteArray(key), null));
  }
}
