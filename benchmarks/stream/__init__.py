"""The whole worker beside its peers, on real Kafka. docs/stream-benchmark.md has the method."""
