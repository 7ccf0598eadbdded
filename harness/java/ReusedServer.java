import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.zookeeper.server.ZooKeeperThread;
import org.apache.zookeeper.server.quorum.QuorumPeerMain;

/** One life of a server in a reused JVM. One that leaves anything behind takes the JVM with it. */
public final class ReusedServer extends QuorumPeerMain {
  private static final long STOP_WITHIN_NANOS = 2_000_000_000L;

  private final ThreadGroup threads = new ThreadGroup("server");

  static {
    outliveExitsWhileStopping();
  }

  /** The server is stopped once there is an exit code. */
  public static void start(String[] args, CompletableFuture<Integer> exitCode) {
    ReusedServer server = new ReusedServer();
    Thread main = new Thread(server.threads, () -> server.serve(args, exitCode), "main");
    main.setContextClassLoader(ReusedServer.class.getClassLoader());
    main.start();
    new Thread(() -> server.stop(main, exitCode.join())).start();
  }

  /** A server's disk fails while it is stopped, and it may take that as a reason to exit. */
  private static void outliveExitsWhileStopping() {
    Consumer<Integer> exit =
        code -> {
          if (Restarter.isStopping) {
            // Of a class that is not reported as a programming error.
            throw new RuntimeException("the server is being stopped");
          }
          System.exit(code);
        };
    try {
      Class.forName("org.apache.zookeeper.util.ServiceUtils")
          .getMethod("setSystemExitProcedure", Consumer.class)
          .invoke(null, exit);
    } catch (ReflectiveOperationException tooOld) {
      // Such an exit then costs a new JVM.
    }
  }

  private void serve(String[] args, CompletableFuture<Integer> exitCode) {
    try {
      initializeAndRun(args);
    } catch (Throwable error) {
      error.printStackTrace();
    }
    exitCode.complete(1);
  }

  private void stop(Thread main, int code) {
    // A killed server would not have logged its own shutdown.
    System.setErr(new PrintStream(new ByteArrayOutputStream()));
    Restarter.LOG.flush();
    try {
      long began = System.nanoTime();
      boolean wasStarting;
      do {
        wasStarting = main.isAlive() && (quorumPeer == null || !quorumPeer.isAlive());
        if (quorumPeer != null) {
          quorumPeer.shutdown();
        }
        for (int nap = 0; nap < 25 && isRunning(main); nap++) {
          threads.interrupt();
          Thread.sleep(2);
        }
        if (System.nanoTime() - began > STOP_WITHIN_NANOS) {
          throw new IllegalStateException("the server does not stop");
        }
      } while (wasStarting || isRunning(main));
      if (quorumPeer.getClientPort() < 0) {
        throw new IllegalStateException("nothing can close the client port");
      }
      Probes.save();
      Restarter.REPLIES.write(code);
    } catch (Throwable error) {
      Probes.save();
      Runtime.getRuntime().halt(code);
    }
  }

  /** It would keep the election port from the next life. */
  private static boolean stillListens(Thread thread) {
    return thread != null
        && thread.getName().startsWith("ListenerHandler")
        && thread.getState() == Thread.State.RUNNABLE;
  }

  private boolean isRunning(Thread main) {
    Thread[] alive = new Thread[threads.activeCount() + 16];
    threads.enumerate(alive);
    for (Thread thread : alive) {
      if (thread == main || thread instanceof ZooKeeperThread || stillListens(thread)) {
        return true;
      }
    }
    return false;
  }
}
