"""What storing costs, and how quickly a large ledger is read back."""
