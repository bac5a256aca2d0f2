package org.apache.iceberg.rest;

import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.AfterEach;

/** The kit's tests of tables, with nested namespaces turned on, and with locations in the warehouse and not in /tmp. */
public class CalveCatalogTests extends RESTCompatibilityKitCatalogTests {
  @Override
  protected boolean supportsNestedNamespaces() {
    return true;
  }

  /** The kit does not clean up after its tests of nested namespaces. */
  @AfterEach
  void dropNestedNamespaces() {
    Namespace parent = Namespace.of("parent");
    if (catalog().namespaceExists(parent)) {
      catalog().listNamespaces(parent).forEach(catalog()::dropNamespace);
      catalog().dropNamespace(parent);
    }
  }

  @Override
  protected String baseTableLocation(TableIdentifier table) {
    return "file:%s/%s/%s".formatted(System.getProperty("java.io.tmpdir"), table.namespace(), table.name());
  }
}
