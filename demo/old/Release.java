import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** What the clients of Kafka 0.9 to 2.3 do in their own way. */
class Release {
    static final boolean CAN_BACKDATE = false;

    static void createTopic(String server, String zookeeper, String name, int partitions, Map<String, String> settings) throws Exception {
        String config = settings.entrySet().stream()
            .map(setting -> "\"%s\":\"%s\"".formatted(setting.getKey(), setting.getValue())).collect(Collectors.joining(","));
        String replicas = IntStream.range(0, partitions).mapToObj("\"%d\":[0]"::formatted).collect(Collectors.joining(","));
        ZooKeeper session = new ZooKeeper(zookeeper, 30_000, event -> {});
        create(session, "/config/topics/" + name, "{\"version\":1,\"config\":{%s}}".formatted(config));
        create(session, "/brokers/topics/" + name, "{\"version\":1,\"partitions\":{%s}}".formatted(replicas));
        session.close();
    }

    private static void create(ZooKeeper session, String path, String json) throws Exception {
        session.create(path, json.getBytes(), ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
    }

    static ProducerRecord<String, String> record(String topic, int partition, long stamp, String value) {
        return new ProducerRecord<>(topic, partition, null, value);
    }

    /** Reads until nothing is left: a poll that finds records ready sends no heartbeat. */
    static int poll(KafkaConsumer<String, String> consumer, long millis) {
        int count = consumer.poll(millis).count();
        return count == 0 ? 0 : count + poll(consumer, millis);
    }
}
