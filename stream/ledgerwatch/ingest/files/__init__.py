"""The user's files, as people really save them, read exactly or refused with the cause."""
