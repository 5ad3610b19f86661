import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Utils;

/** Stages the demo's topics and groups, then keeps writing and reading until it is killed. */
public class Stage {
    private static final int PARTITIONS = 3;
    private static final int READ = 100;
    /** In rounds of about half a second. */
    private static final int SEARCH_STOPS = 36, SEARCH_IS_RESET = 52;
    private static final long BROKERS_RETENTION = -1;
    private static final Duration BACKLOG_AGE = Duration.ofMinutes(Release.CAN_BACKDATE ? 8 : 0);
    private static final Map<String, Duration> RETENTIONS =
        Map.of("orders", Duration.ofHours(12), "clicks", BACKLOG_AGE.plusMinutes(2), "invoices", Duration.ofDays(7));

    public static void main(String[] arguments) throws Exception {
        String server = arguments[0], zookeeper = arguments[1];
        for (Map.Entry<String, Duration> topic : RETENTIONS.entrySet()) {
            Map<String, String> settings = Map.of("retention.ms", String.valueOf(topic.getValue().toMillis()), "segment.ms", "10000");
            Release.createTopic(server, zookeeper, topic.getKey(), PARTITIONS, settings);
        }
        // An old producer gives up on a leader that is not ready, unless it is told otherwise.
        Map<String, Object> client = Map.of("bootstrap.servers", server, "retries", 100);
        KafkaProducer<String, String> producer = new KafkaProducer<>(client, new StringSerializer(), new StringSerializer());
        write(producer, READ, BACKLOG_AGE);

        KafkaConsumer<String, String> checkout = join(server, "checkout", "orders");
        KafkaConsumer<String, String> analytics = join(server, "analytics", "clicks");
        KafkaConsumer<String, String> search = join(server, "search", "orders");
        // The broker's clock cannot be backdated, so this commit asks for a short retention.
        commit(server, "billing", "invoices", READ, Duration.ofMinutes(4).toMillis());
        write(producer, 50, BACKLOG_AGE);
        Release.poll(checkout, 1000);
        checkout.commitSync();
        System.out.println("staged");

        for (long round = 0; ; round++) {
            // The traffic comes in waves.
            write(producer, 8 + (int) (6 * Math.sin(round / 6.0)), Duration.ZERO);
            Release.poll(checkout, 50);
            // It falls behind now and then, and catches up before that is a stall.
            if (round % 50 < 35) {
                checkout.commitSync();
            }
            if (round < SEARCH_STOPS) {
                Release.poll(search, 50);
                search.commitSync();
            } else if (round == SEARCH_STOPS) {
                search.close();
            } else if (round == SEARCH_IS_RESET) {
                commit(server, "search", "orders", 0, BROKERS_RETENTION);
            }
            // It stays a member, and never commits again.
            Release.poll(analytics, 0);
            Thread.sleep(400);
        }
    }

    private static void write(KafkaProducer<String, String> producer, int records, Duration age) {
        long stamp = System.currentTimeMillis() - age.toMillis();
        for (String topic : RETENTIONS.keySet()) {
            for (int index = 0; index < records * PARTITIONS; index++) {
                producer.send(Release.record(topic, index % PARTITIONS, stamp, "a record"));
            }
        }
        producer.flush();
    }

    /** Commits with a retention of its own, as clients before 2.1 could. */
    private static void commit(String server, String group, String topic, long offset, long retentionMs) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream request = new DataOutputStream(bytes);
        request.writeShort(8); // OffsetCommit
        request.writeShort(2); // in the version that every broker from 0.9 takes
        request.writeInt(1); // correlation id
        request.writeUTF("demo");
        request.writeUTF(group);
        request.writeInt(-1); // no generation
        request.writeUTF(""); // no member
        request.writeLong(retentionMs);
        request.writeInt(1); // topics
        request.writeUTF(topic);
        request.writeInt(PARTITIONS);
        for (int partition = 0; partition < PARTITIONS; partition++) {
            request.writeInt(partition);
            request.writeLong(offset);
            request.writeUTF(""); // no metadata
        }
        try (Socket broker = new Socket(Utils.getHost(server), Utils.getPort(server))) {
            DataOutputStream out = new DataOutputStream(broker.getOutputStream());
            out.writeInt(bytes.size());
            bytes.writeTo(out);
            new DataInputStream(broker.getInputStream()).readInt();
        }
    }

    /** A member that has read all there is and committed. */
    private static KafkaConsumer<String, String> join(String server, String group, String topic) {
        Map<String, Object> settings = Map.of(
            "bootstrap.servers", server, "group.id", group, "auto.offset.reset", "earliest", "enable.auto.commit", false);
        KafkaConsumer<String, String> consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(topic));
        for (int read = 0; read < READ * PARTITIONS; ) {
            read += Release.poll(consumer, 100);
        }
        consumer.commitSync();
        return consumer;
    }
}
