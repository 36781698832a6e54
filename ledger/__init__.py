"""The ledger: event and plan types, the state machine, the store, and the one door to a model."""
