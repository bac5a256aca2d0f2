import java.io.File;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/** Runs an active name node, a standby and a data node in the given folder, until its input ends. */
public final class Cluster {
  public static void main(String[] args) throws IOException {
    Configuration settings = new Configuration();
    settings.set("dfs.ls.limit", "4"); // So that listings have pages.
    settings.set("dfs.replication", "1");
    settings.set("dfs.datanode.hostname", "127.0.0.1");
    settings.set("dfs.namenode.delegation.token.always-use", "true");
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(settings, new File(args[0]))
                                 .nnTopology(MiniDFSNNTopology.simpleHATopology())
                                 .build();
    cluster.transitionToActive(0);
    cluster.waitActive(0);
    System.out.printf("%d %d %d%n", cluster.getNameNodePort(0), cluster.getNameNode(0).getHttpAddress().getPort(),
        cluster.getNameNode(1).getHttpAddress().getPort());
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
