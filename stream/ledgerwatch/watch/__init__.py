"""The service without Kafka: exports in, alerts out, and its state in the database between runs."""
