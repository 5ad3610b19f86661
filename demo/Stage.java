import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.OffsetCommitRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Utils;

/** Stages the demo's topics and groups, then keeps writing and reading until it is killed. */
public class Stage {
    private static final int PARTITIONS = 3;
    private static final int READ = 100;
    /** With ten minutes of retention, records this old have two left. */
    private static final Duration BACKLOG_AGE = Duration.ofMinutes(8);
    private static final List<String> TOPICS = List.of("orders", "clicks", "invoices");

    public static void main(String[] arguments) throws Exception {
        Map<String, Object> client = Map.of("bootstrap.servers", arguments[0]);
        try (Admin admin = Admin.create(client)) {
            admin.createTopics(List.of(
                topic("orders", Duration.ofHours(12)),
                topic("clicks", Duration.ofMinutes(10)),
                topic("invoices", Duration.ofDays(7)))).all().get();
        }
        KafkaProducer<String, String> producer = new KafkaProducer<>(client, new StringSerializer(), new StringSerializer());
        write(producer, READ, BACKLOG_AGE);

        KafkaConsumer<String, String> checkout = join(arguments[0], "checkout", "orders");
        KafkaConsumer<String, String> analytics = join(arguments[0], "analytics", "clicks");
        analytics.pause(analytics.assignment());
        commitBriefly(arguments[0], "billing", "invoices", Duration.ofMinutes(4));
        write(producer, 50, BACKLOG_AGE);
        checkout.poll(Duration.ofSeconds(1));
        checkout.commitSync();
        System.out.println("staged");

        while (true) {
            write(producer, 1, Duration.ZERO);
            checkout.poll(Duration.ofMillis(100));
            checkout.commitSync();
            analytics.poll(Duration.ofMillis(400));
        }
    }

    private static NewTopic topic(String name, Duration retention) {
        Map<String, String> settings = Map.of("retention.ms", String.valueOf(retention.toMillis()), "segment.ms", "10000");
        return new NewTopic(name, PARTITIONS, (short) 1).configs(settings);
    }

    private static void write(KafkaProducer<String, String> producer, int records, Duration age) {
        long stamp = System.currentTimeMillis() - age.toMillis();
        for (String topic : TOPICS) {
            for (int index = 0; index < records * PARTITIONS; index++) {
                producer.send(new ProducerRecord<>(topic, index % PARTITIONS, stamp, null, "a record"));
            }
        }
        producer.flush();
    }

    /** Commits with a retention of its own, as clients before 2.1 could. The broker's clock cannot be backdated. */
    private static void commitBriefly(String server, String group, String topic, Duration retention) throws IOException {
        List<OffsetCommitRequestPartition> offsets = IntStream.range(0, PARTITIONS)
            .mapToObj(index -> new OffsetCommitRequestPartition().setPartitionIndex(index).setCommittedOffset(READ)).toList();
        OffsetCommitRequestData commit = new OffsetCommitRequestData().setGroupId(group).setRetentionTimeMs(retention.toMillis())
            .setTopics(List.of(new OffsetCommitRequestTopic().setName(topic).setPartitions(offsets)));
        short version = 4;
        RequestHeader header = new RequestHeader(ApiKeys.OFFSET_COMMIT, version, group, 1);
        byte[] request = Utils.toArray(new OffsetCommitRequest(commit, version).serializeWithHeader(header));
        try (Socket broker = new Socket(Utils.getHost(server), Utils.getPort(server))) {
            DataOutputStream out = new DataOutputStream(broker.getOutputStream());
            out.writeInt(request.length);
            out.write(request);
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
            read += consumer.poll(Duration.ofMillis(100)).count();
        }
        consumer.commitSync();
        return consumer;
    }
}
