import io.airlift.compress.zstd.ZstdInputStream;
import java.io.IOException;

/** Decompresses standard input with aircompressor, which shares no code with libzstd. */
final class Unzstd {
  private Unzstd() {}

  public static void main(String[] args) throws IOException {
    new ZstdInputStream(System.in).transferTo(System.out);
    System.out.flush();
  }
}
