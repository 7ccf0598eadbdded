import java.util.UUID;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.CreateMode;

/**
 * A worker that files jobs while it is the leader, with two common mistakes.
 *
 * <p>It waits for the latch once, and never asks whether it still leads. And it lets Curator retry
 * a sequential create, which files the job again if only the reply was lost.
 */
public final class Careless {
  private Careless() {}

  /** Works until it is killed. */
  public static void main(String[] arguments) throws Exception {
    // Only where a run needs it, since SASL looks up each server's name, and they have none.
    System.setProperty("zookeeper.sasl.client", "" + System.getenv().containsKey("ZOOBREAK_JAAS"));
    CuratorFramework client =
        CuratorFrameworkFactory.builder()
            .connectString(System.getenv("ZOOBREAK_CONNECT"))
            .ensembleTracker(false)
            .sessionTimeoutMs(4000)
            .connectionTimeoutMs(2000)
            .retryPolicy(new RetryForever(200))
            .build();
    client.start();
    String jobs = "/jobs/" + UUID.randomUUID();
    client.create().orSetData().creatingParentsIfNeeded().forPath(jobs);

    LeaderLatch latch = new LeaderLatch(client, "/leader");
    latch.start();
    latch.await();
    System.out.println("zoobreak: acquired leader");
    for (int filed = 1; ; filed++) {
      client.create().withMode(CreateMode.PERSISTENT_SEQUENTIAL).forPath(jobs + "/job-");
      int found = client.checkExists().forPath(jobs).getNumChildren();
      if (found != filed) {
        System.out.println(
            "zoobreak: violation " + filed + " jobs were filed, and there are " + found);
      }
      System.out.println("zoobreak: progress");
      Thread.sleep(100);
    }
  }
}
