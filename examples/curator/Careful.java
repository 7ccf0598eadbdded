import java.util.UUID;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderLatchListener;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.KeeperException;

/**
 * A worker that files jobs while it is the leader, and survives what {@code Careless} does not.
 *
 * <p>It stops leading when the latch says so, which is as soon as its connection is suspended. Each
 * job has a name of its own, so filing it again does no harm. And each write is fenced: it fails
 * unless the worker's latch znode is still there.
 */
public final class Careful implements LeaderLatchListener {
  private Careful() {}

  @Override
  public void isLeader() {
    System.out.println("zoobreak: acquired leader");
  }

  @Override
  public void notLeader() {
    System.out.println("zoobreak: released leader");
  }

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
    latch.addListener(new Careful());
    latch.start();
    for (int job = 1; ; Thread.sleep(100)) {
      String fence = latch.getOurPath();
      if (latch.hasLeadership() && fence != null && file(client, fence, jobs + "/job-" + job)) {
        int found = client.checkExists().forPath(jobs).getNumChildren();
        if (found != job) {
          System.out.println(
              "zoobreak: violation " + job + " jobs were filed, and there are " + found);
        }
        System.out.println("zoobreak: progress");
        job++;
      }
    }
  }

  /** Returns whether the job is there now. */
  private static boolean file(CuratorFramework client, String fence, String job) throws Exception {
    try {
      client
          .transaction()
          .forOperations(
              client.transactionOp().check().forPath(fence),
              client.transactionOp().create().forPath(job));
      return true;
    } catch (KeeperException.NodeExistsException filedBefore) {
      return true;
    } catch (KeeperException.NoNodeException | KeeperException.SessionExpiredException fenced) {
      return false;
    }
  }
}
