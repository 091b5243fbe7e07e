import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.api.*;
import org.apache.kafka.streams.state.KeyValueStore;

/** The real job in Kafka Streams: the plain one on journal entries, and an alert on each exact duplicate. */
public class Entries {
    public record Line(String account, BigDecimal amount) {}

    public record Entry(
        String id, String entity, String timestamp, String currency,
        String counterparty, String reference, String department, List<Line> lines) {

        String invoice() {
            return String.join("/", entity, counterparty, reference, currency, lines.get(0).amount().toPlainString());
        }

        List<KeyValue<String, Long>> centsBySeries() {
            return lines.stream().map(line -> KeyValue.pair(entity + "/" + line.account(), Job.cents(line.amount()))).toList();
        }
    }

    static final ObjectReader READER = Job.JSON.readerFor(Entry.class);

    /** Takes journals keyed by their invoice, and gives an alert for each whose invoice has come before. */
    static class Duplicates extends ContextualFixedKeyProcessor<String, String, String> {
        private KeyValueStore<String, Boolean> invoices;

        @Override
        public void init(FixedKeyProcessorContext<String, String> context) {
            super.init(context);
            invoices = context.getStateStore("invoices");
        }

        @Override
        public void process(FixedKeyRecord<String, String> record) {
            if (invoices.putIfAbsent(record.key(), true) != null) {
                LocalDate date = LocalDate.ofInstant(Instant.ofEpochMilli(record.timestamp()), ZoneOffset.UTC);
                JsonNode alert = Job.JSON.createObjectNode().put("journal", record.value()).put("date", date.toString());
                context().forward(record.withValue(alert.toString()));
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        JsonNode job = Job.JSON.readTree(new File(arguments[0]));
        StreamsBuilder builder = new StreamsBuilder();
        Deserializer<Entry> deserializer = (topic, value) -> Job.read(READER, value);
        KStream<String, Entry> entries = Job.withoutRepeats(builder, builder.stream(
            job.get("source").asText(),
            Consumed.with(Serdes.String(), Serdes.serdeFrom((topic, value) -> null, deserializer))
                .withTimestampExtractor(
                    (record, previous) -> Instant.parse(((Entry) record.value()).timestamp()).toEpochMilli())));
        Job.totalAndAlert(entries.flatMap((id, entry) -> entry.centsBySeries()), job);

        Job.addKeyStore(builder, "invoices");
        entries
            .filter((id, entry) -> !entry.reference().isEmpty())
            .map((id, entry) -> KeyValue.pair(entry.invoice(), id))
            .repartition(Repartitioned.with(Serdes.String(), Serdes.String()))
            .processValues(Duplicates::new, "invoices")
            .to(job.get("alerts").asText(), Produced.with(Serdes.String(), Serdes.String()));
        Job.start(builder, job);
    }
}
