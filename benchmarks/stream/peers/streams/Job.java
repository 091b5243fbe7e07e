import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Properties;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.api.*;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The plain job in Kafka Streams. Its one argument is a file of `contenders.Job` settings. */
public class Job {
    public record Transaction(String id, String account, String timestamp, BigDecimal amount) {}

    static final ObjectMapper JSON = new ObjectMapper();
    static final ObjectReader READER = JSON.readerFor(Transaction.class);

    /** Passes on the first message of each key, which is the transaction's id. */
    static class FirstOfKey<T> extends ContextualFixedKeyProcessor<String, T, T> {
        private KeyValueStore<String, Boolean> seen;

        @Override
        public void init(FixedKeyProcessorContext<String, T> context) {
            super.init(context);
            seen = context.getStateStore("seen");
        }

        @Override
        public void process(FixedKeyRecord<String, T> record) {
            if (seen.putIfAbsent(record.key(), true) == null) {
                context().forward(record);
            }
        }
    }

    static <T> T read(ObjectReader reader, byte[] value) {
        try {
            return reader.readValue(value);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static String total(Windowed<String> window, BigDecimal amount) {
        return JSON.createObjectNode()
            .put("account", window.key())
            .put("date", LocalDate.ofInstant(window.window().startTime(), ZoneOffset.UTC).toString())
            .put("amount", amount.toPlainString())
            .toString();
    }

    static void publish(KStream<Windowed<String>, BigDecimal> totals, String topic) {
        totals
            .map((window, amount) -> KeyValue.pair(window.key(), total(window, amount)))
            .to(topic, Produced.with(Serdes.String(), Serdes.String()));
    }

    public static void main(String[] arguments) throws IOException {
        JsonNode job = JSON.readTree(new File(arguments[0]));
        StreamsBuilder builder = new StreamsBuilder();
        Deserializer<Transaction> deserializer = (topic, value) -> read(READER, value);
        KStream<String, Transaction> transactions = builder.stream(
            job.get("source").asText(),
            Consumed.with(Serdes.String(), Serdes.serdeFrom((topic, value) -> null, deserializer))
                .withTimestampExtractor(
                    (record, previous) -> Instant.parse(((Transaction) record.value()).timestamp()).toEpochMilli()));
        if (job.get("deduplicate").asBoolean()) {
            transactions = withoutRepeats(builder, transactions);
        }
        totalAndAlert(transactions.map((id, each) -> KeyValue.pair(each.account(), cents(each.amount()))), job);
        start(builder, job);
    }

    static long cents(BigDecimal amount) {
        return amount.movePointRight(2).longValueExact();
    }

    static void addKeyStore(StreamsBuilder builder, String name) {
        builder.addStateStore(
            Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(name), Serdes.String(), Serdes.Boolean()));
    }

    static <T> KStream<String, T> withoutRepeats(StreamsBuilder builder, KStream<String, T> messages) {
        addKeyStore(builder, "seen");
        return messages.processValues(FirstOfKey<T>::new, "seen");
    }

    static void totalAndAlert(KStream<String, Long> centsBySeries, JsonNode job) {
        Duration day = Duration.ofDays(1), grace = Duration.ofMillis(job.get("grace_ms").asLong());
        KStream<Windowed<String>, BigDecimal> totals = centsBySeries
            .groupByKey(Grouped.with(Serdes.String(), Serdes.Long()))
            .windowedBy(TimeWindows.ofSizeAndGrace(day, grace))
            .reduce(Long::sum, Materialized.as(Stores.inMemoryWindowStore("sums", day.plus(grace), day, false)))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
            .toStream()
            .mapValues(cents -> BigDecimal.valueOf(cents, 2));
        publish(totals, job.get("totals").asText());
        publish(
            totals.filter((window, amount) -> {
                JsonNode band = job.get("bands").get(window.key());
                return amount.doubleValue() < band.get(0).asDouble() || amount.doubleValue() > band.get(1).asDouble();
            }),
            job.get("alerts").asText());
    }

    static void start(StreamsBuilder builder, JsonNode job) {
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, job.get("name").asText());
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, job.get("broker").asText());
        settings.put(StreamsConfig.STATE_DIR_CONFIG, job.get("state").asText());
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        // Rarer commits, a larger cache and larger batches are the usual advice for throughput.
        settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 5000);
        settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 128 << 20);
        settings.put(StreamsConfig.producerPrefix("transaction.timeout.ms"), 120_000);
        settings.put(StreamsConfig.producerPrefix("batch.size"), 262_144);
        new KafkaStreams(builder.build(), settings).start();
    }
}
