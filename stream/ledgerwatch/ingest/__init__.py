"""Files and messages in, lines out."""
