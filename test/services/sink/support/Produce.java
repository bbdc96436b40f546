import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Java's producer frames its codecs differently from librdkafka. Sends ids from 0 on, so many with each codec. */
public class Produce {
  public static void main(String[] args) {
    int id = 0;
    for (String codec : new String[] {"gzip", "snappy", "lz4", "zstd"}) {
      Map<String, Object> config =
          Map.of("bootstrap.servers", args[0], "compression.type", codec, "batch.size", 500_000, "linger.ms", 1000);
      try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
        for (int left = Integer.parseInt(args[2]); left > 0; left--)
          producer.send(new ProducerRecord<>(args[1], "{\"id\":" + id++ + ",\"codec\":\"" + codec + "\"}"));
      }
    }
  }
}
