"""Regenerates tables 3 to 12 of the event-embeddings paper, with the default beside them."""
