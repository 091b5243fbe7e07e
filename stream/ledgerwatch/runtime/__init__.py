"""Faust and Kafka."""
