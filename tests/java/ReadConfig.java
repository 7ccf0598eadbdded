import org.apache.zookeeper.server.quorum.QuorumPeerConfig;

/** Prints a line for each zoo.cfg: the timeouts that ZooKeeper reads from it, or "refused". */
public final class ReadConfig {
  private ReadConfig() {}

  /** Takes the paths of the files. */
  public static void main(String[] files) {
    for (String file : files) {
      QuorumPeerConfig config = new QuorumPeerConfig();
      try {
        config.parse(file);
      } catch (QuorumPeerConfig.ConfigException refusal) {
        System.out.println("read: refused");
        continue;
      }
      System.out.printf(
          "read: %s %s %s %s %s%n",
          config.getTickTime(),
          config.getTickTime() * config.getSyncLimit(),
          config.getTickTime() * config.getInitLimit(),
          config.getMinSessionTimeout(),
          config.getMaxSessionTimeout());
    }
  }
}
