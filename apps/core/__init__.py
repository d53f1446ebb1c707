"""What every app stands on: transactions, refusals, append-only tables, base pages."""
