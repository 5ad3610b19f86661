import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Scanner;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/**
 * Arguments: servers, state directory, topic, then application ids. Runs one streams group for
 * each id, and makes one leave when its id arrives on standard input.
 */
public class StreamsApps {
    public static void main(String[] arguments) {
        Map<String, KafkaStreams> apps = new HashMap<>();
        for (int at = 3; at < arguments.length; at++) {
            Properties settings = new Properties();
            settings.putAll(Map.of(
                "bootstrap.servers", arguments[0], "state.dir", arguments[1], "application.id", arguments[at],
                "group.protocol", "streams", "commit.interval.ms", "100"));
            StreamsBuilder builder = new StreamsBuilder();
            builder.stream(arguments[2], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray())).foreach((key, value) -> { });
            apps.put(arguments[at], new KafkaStreams(builder.build(), settings));
            apps.get(arguments[at]).start();
        }
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
            apps.get(input.nextLine()).close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        }
    }
}
