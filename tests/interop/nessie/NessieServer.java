import static org.projectnessie.versioned.storage.common.logic.Logics.repositoryLogic;

import jakarta.enterprise.inject.spi.Extension;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import org.glassfish.jersey.test.JerseyTest;
import org.projectnessie.jaxrs.ext.VersionStoreImplExtension;
import org.projectnessie.versioned.storage.common.config.StoreConfig;
import org.projectnessie.versioned.storage.common.persist.Persist;
import org.projectnessie.versioned.storage.inmemory.InmemoryBackendFactory;

/**
 * Nessie's own services and version store, in memory, on loopback. It prints its address, and ends with its standard
 * input.
 */
final class NessieServer {
  public static void main(String[] arguments) throws Exception {
    InmemoryBackendFactory factory = new InmemoryBackendFactory();
    Persist persist =
        factory.buildBackend(factory.newConfigInstance()).createFactory().newPersist(StoreConfig.Adjustable.empty());
    repositoryLogic(persist).initialize("main");

    // The class that wires the server up is private to Nessie's JUnit extension.
    Class<?> holder = Class.forName("org.projectnessie.jaxrs.ext.NessieJaxRsExtension$EnvHolder");
    Constructor<?> start = holder.getDeclaredConstructor(Extension.class);
    Field jersey = holder.getDeclaredField("jerseyTest");
    start.setAccessible(true);
    jersey.setAccessible(true);
    JerseyTest server = (JerseyTest) jersey.get(start.newInstance(VersionStoreImplExtension.forPersist(() -> persist)));

    System.out.println("http://127.0.0.1:" + server.target().getUri().getPort() + "/api/v2");
    System.in.readAllBytes();
    System.exit(0);
  }
}
