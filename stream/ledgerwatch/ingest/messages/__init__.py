"""The steps of `decoder.Decoder`: bytes to documents, documents to columns, columns to lines."""
