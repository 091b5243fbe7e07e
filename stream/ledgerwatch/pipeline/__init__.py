"""The stages as tasks over topics, and the one runner that drives them, whatever holds the topics."""
