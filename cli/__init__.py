"""The `ledger` command: parse, call, print."""
