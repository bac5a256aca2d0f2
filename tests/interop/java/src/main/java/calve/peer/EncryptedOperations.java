package calve.peer;

import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptingFileIO;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.encryption.EncryptionUtil;
import org.apache.iceberg.encryption.KeyManagementClient;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.io.OutputFile;

/** Gives a table of any catalog Java's own EncryptionManager, which only its Hive catalog does by itself. */
final class EncryptedOperations implements TableOperations {
  private final TableOperations plain;
  private final EncryptionManager manager;
  private final EncryptingFileIO io;
  private final Map<String, DeleteFile> deleteFiles = new HashMap<>();

  static Table wrap(Table table, Map<String, String> catalog) {
    KeyManagementClient keys = new KeyFileClient();
    keys.initialize(catalog);
    var operations = new EncryptedOperations(((HasTableOperations) table).operations(), keys);
    Table encrypted = new BaseTable(operations, table.name());
    for (var task : encrypted.newScan().planFiles()) {
      task.deletes().forEach(file -> operations.deleteFiles.put(file.location(), file));
    }
    return encrypted;
  }

  private EncryptedOperations(TableOperations plain, KeyManagementClient keys) {
    this.plain = plain;
    this.manager = EncryptionUtil.createEncryptionManager(current().encryptionKeys(), current().properties(), keys);
    this.io = EncryptingFileIO.combine(new DeletesByLocation(), manager);
  }

  /** The generic reader opens a delete file by its location alone. Engines look its key up first, as this does. */
  @SuppressWarnings("serial")
  private final class DeletesByLocation implements FileIO {
    @Override
    public InputFile newInputFile(String path) {
      return deleteFiles.containsKey(path) ? io.newInputFile(deleteFiles.get(path)) : plain.io().newInputFile(path);
    }

    @Override
    public InputFile newInputFile(String path, long length) {
      return plain.io().newInputFile(path, length);
    }

    @Override
    public OutputFile newOutputFile(String path) {
      return plain.io().newOutputFile(path);
    }

    @Override
    public void deleteFile(String path) {
      plain.io().deleteFile(path);
    }

    @Override
    public Map<String, String> properties() {
      return Map.of();
    }
  }

  @Override
  public TableMetadata current() {
    return plain.current();
  }

  @Override
  public TableMetadata refresh() {
    return plain.refresh();
  }

  @Override
  public void commit(TableMetadata base, TableMetadata next) {
    TableMetadata.Builder withKeys = TableMetadata.buildFrom(next);
    EncryptionUtil.encryptionKeys(manager).values().forEach(withKeys::addEncryptionKey);
    plain.commit(base, withKeys.build());
  }

  @Override
  public FileIO io() {
    return io;
  }

  @Override
  public EncryptionManager encryption() {
    return manager;
  }

  @Override
  public String metadataFileLocation(String name) {
    return plain.metadataFileLocation(name);
  }

  @Override
  public LocationProvider locationProvider() {
    return plain.locationProvider();
  }
}
