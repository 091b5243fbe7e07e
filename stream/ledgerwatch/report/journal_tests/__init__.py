"""The journal-entry tests of ISA 240, over the stored lines."""
