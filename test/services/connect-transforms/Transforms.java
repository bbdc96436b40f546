import com.fasterxml.jackson.databind.ObjectMapper;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.data.ConnectSchema;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.data.Values;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.StringConverter;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/** Reads a list of `{config, record}` as JSON, and prints what Connect's own classes make of each record. */
@SuppressWarnings("unchecked")
public class Transforms {
  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    List<Object> outcomes = new ArrayList<>();
    for (Map<String, Object> given : (List<Map<String, Object>>) json.readValue(System.in, List.class))
      outcomes.add(outcomeOf((Map<String, String>) given.get("config"), (Map<String, Object>) given.get("record")));
    json.writeValue(System.out, outcomes);
  }

  static Map<String, String> under(Map<String, String> config, String prefix) {
    Map<String, String> own = new HashMap<>();
    config.forEach((key, value) -> {
      if (key.startsWith(prefix)) own.put(key.substring(prefix.length()), value);
    });
    return own;
  }

  static <T> T make(Map<String, String> config) throws ReflectiveOperationException {
    return (T) Class.forName(config.get("type")).getConstructor().newInstance();
  }

  static SchemaAndValue decode(Map<String, String> config, String side, Object text) {
    Converter converter = config.get(side + ".converter").equals("StringConverter") ? new StringConverter() : new JsonConverter();
    converter.configure(under(config, side + ".converter."), side.equals("key"));
    return converter.toConnectData("", text == null ? null : ((String) text).getBytes(StandardCharsets.UTF_8));
  }

  static Object outcomeOf(Map<String, String> config, Map<String, Object> given) throws ReflectiveOperationException {
    SchemaAndValue key = decode(config, "key", given.get("key"));
    SchemaAndValue value = decode(config, "value", given.get("value"));
    ConnectHeaders headers = new ConnectHeaders();
    for (List<String> header : (List<List<String>>) given.get("headers")) headers.addString(header.get(0), header.get(1));
    Number time = (Number) given.get("timestamp");
    SinkRecord record = new SinkRecord((String) given.get("topic"), (int) given.get("partition"), key.schema(), key.value(),
        value.schema(), value.value(), (int) given.get("offset"), time.longValue() < 0 ? null : time.longValue(),
        TimestampType.CREATE_TIME, headers);
    for (String alias : config.get("transforms").split(",")) {
      Map<String, String> own = under(config, "transforms." + alias + ".");
      if (own.containsKey("predicate")) {
        Map<String, String> terms = under(config, "predicates." + own.get("predicate") + ".");
        Predicate<SinkRecord> predicate = make(terms);
        predicate.configure(terms);
        if (predicate.test(record) == Boolean.parseBoolean(own.get("negate"))) continue;
      }
      Transformation<SinkRecord> transform = make(own);
      transform.configure(own);
      try {
        record = transform.apply(record);
      } catch (RuntimeException error) {
        return "bad";
      }
      if (record == null) return "dropped";
    }
    Map<String, Object> outcome = new HashMap<>(Map.of("topic", record.topic()));
    List<String> texts = new ArrayList<>();
    record.headers().forEach(header -> texts.add(header.key() + "=" + Values.convertToString(header.schema(), header.value())));
    outcome.put("headers", texts);
    outcome.put("key", describe(record.keySchema(), record.key()));
    outcome.put("value", describe(record.valueSchema(), record.value()));
    return outcome;
  }

  /** Plain data in which each leaf is its type and its text. A time is in milliseconds, and a null field is left out. */
  static Object describe(Schema schema, Object value) {
    if (value == null) return null;
    Map<String, Object> members = new HashMap<>();
    Schema item = schema != null && (value instanceof List || value instanceof Map) ? schema.valueSchema() : null;
    if (value instanceof List<?> list) return list.stream().map(one -> describe(item, one)).toList();
    if (value instanceof Map<?, ?> map) map.forEach((name, one) -> members.put(name.toString(), describe(item, one)));
    else if (value instanceof Struct struct)
      struct.schema().fields().forEach(field -> members.put(field.name(), describe(field.schema(), struct.get(field))));
    else if (value instanceof java.util.Date date) return "time " + date.getTime();
    else if (value instanceof BigDecimal decimal) return "decimal " + decimal.toPlainString();
    else if (value instanceof ByteBuffer buffer) return describe(schema, buffer.array());
    else if (value instanceof byte[] bytes) return "bytes " + Base64.getEncoder().encodeToString(bytes);
    else return ConnectSchema.schemaType(value.getClass()).getName() + " " + value;
    members.values().removeIf(one -> one == null);
    return members;
  }
}
