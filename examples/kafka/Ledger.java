import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes numbers to Kafka and notes those that were acknowledged, or audits that all are there. */
public final class Ledger {
  private static final String TOPIC = "ledger";
  private static final String END = "end";
  private static final Path NOTES = Path.of(System.getenv("ZOOBREAK_SHARED"), "acknowledged");

  /** Takes `produce ACKS` or `audit`. */
  public static void main(String[] args) throws Exception {
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
    if (args[0].equals("produce")) {
      produce(args[1]);
    } else {
      System.exit(audit() ? 0 : 1);
    }
  }

  private static void produce(String acks) throws Exception {
    try (Admin admin = Admin.create(settings())) {
      if (!admin.listTopics().names().get().contains(TOPIC)) {
        // Broker 1 leads at first, so that a scenario can aim at it.
        admin.createTopics(List.of(new NewTopic(TOPIC, Map.of(0, List.of(1, 2, 3))))).all().get();
      }
    }
    System.out.println("the topic is made");
    KafkaProducer<String, String> producer = producer(acks);
    for (long number = System.currentTimeMillis(); ; number++) {
      if (send(producer, Long.toString(number))) {
        Files.writeString(NOTES, number + "\n", CREATE, APPEND);
        System.out.println("acknowledged " + number);
      }
      Thread.sleep(50);
    }
  }

  private static boolean audit() throws Exception {
    Set<String> missing = new LinkedHashSet<>(Files.readAllLines(NOTES));
    final int acknowledged = missing.size();
    // Once this can be read, so can all that came before it.
    KafkaProducer<String, String> producer = producer("all");
    while (!send(producer, END)) {
      Thread.sleep(200);
    }
    KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(settings(), new StringDeserializer(), new StringDeserializer());
    consumer.assign(List.of(new TopicPartition(TOPIC, 0)));
    consumer.seekToBeginning(consumer.assignment());
    for (missing.add(END); missing.contains(END); ) {
      for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
        missing.remove(record.value());
      }
    }
    System.out.println(missing.size() + " of " + acknowledged + " acknowledged records are lost");
    return missing.isEmpty();
  }

  private static boolean send(KafkaProducer<String, String> producer, String value)
      throws InterruptedException {
    try {
      producer.send(new ProducerRecord<>(TOPIC, 0, null, value)).get();
      return true;
    } catch (ExecutionException failure) {
      System.out.println("not acknowledged: " + failure.getCause());
      return false;
    }
  }

  private static KafkaProducer<String, String> producer(String acks) {
    Properties settings = settings();
    settings.put("acks", acks);
    settings.put("request.timeout.ms", "2000");
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  private static Properties settings() {
    List<String> brokers = List.of(System.getenv("ZOOBREAK_HOSTS").split(",")).subList(0, 3);
    Properties settings = new Properties();
    settings.put("bootstrap.servers", String.join(":9092,", brokers) + ":9092");
    return settings;
  }
}
