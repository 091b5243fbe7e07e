"""The review app and its JSON API, over the database."""
