import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Stages the demo's topics and groups, then keeps writing and reading until it is killed. */
public class Stage {
    private static final int PARTITIONS = 3;
    private static final List<String> TOPICS = List.of("orders", "clicks", "invoices");

    public static void main(String[] arguments) throws Exception {
        Map<String, Object> client = Map.of("bootstrap.servers", arguments[0]);
        try (Admin admin = Admin.create(client)) {
            admin.createTopics(List.of(
                topic("orders", Duration.ofMinutes(3)),
                topic("clicks", Duration.ofMinutes(2)),
                topic("invoices", Duration.ofDays(7)))).all().get();
        }
        KafkaProducer<String, String> producer = new KafkaProducer<>(client, new StringSerializer(), new StringSerializer());
        for (int round = 0; round < 100; round++) {
            write(producer);
        }
        producer.flush();

        KafkaConsumer<String, String> checkout = join(arguments[0], "checkout", "orders");
        KafkaConsumer<String, String> analytics = join(arguments[0], "analytics", "clicks");
        analytics.pause(analytics.assignment());
        join(arguments[0], "billing", "invoices").close();
        System.out.println("staged");

        while (true) {
            write(producer);
            checkout.poll(Duration.ofMillis(100));
            checkout.commitSync();
            analytics.poll(Duration.ofMillis(400));
        }
    }

    private static NewTopic topic(String name, Duration retention) {
        Map<String, String> settings = Map.of("retention.ms", String.valueOf(retention.toMillis()), "segment.ms", "10000");
        return new NewTopic(name, PARTITIONS, (short) 1).configs(settings);
    }

    private static void write(KafkaProducer<String, String> producer) {
        for (String topic : TOPICS) {
            for (int partition = 0; partition < PARTITIONS; partition++) {
                producer.send(new ProducerRecord<>(topic, partition, null, "a record"));
            }
        }
    }

    /** A member that has read all there is and committed. */
    private static KafkaConsumer<String, String> join(String server, String group, String topic) {
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", server, "group.id", group, "auto.offset.reset", "earliest", "enable.auto.commit", false);
        KafkaConsumer<String, String> consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(topic));
        for (int read = 0; read < 100 * PARTITIONS; ) {
            read += consumer.poll(Duration.ofMillis(100)).count();
        }
        consumer.commitSync();
        return consumer;
    }
}
