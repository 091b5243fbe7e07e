"""Event embeddings, learned from what each event did to the accounts."""
