"""What a ledger is tested against: its normal rows, its columns, and the model fitted to them."""
