import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** What the clients of Kafka 2.4 and later do in their own way. */
class Release {
    static final boolean CAN_BACKDATE = true;

    static void createTopic(String server, String zookeeper, String name, int partitions, Map<String, String> settings) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", server))) {
            admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1).configs(settings))).all().get();
        }
    }

    static ProducerRecord<String, String> record(String topic, int partition, long stamp, String value) {
        return new ProducerRecord<>(topic, partition, stamp, null, value);
    }

    static int poll(KafkaConsumer<String, String> consumer, long millis) {
        return consumer.poll(Duration.ofMillis(millis)).count();
    }
}
