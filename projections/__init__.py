"""Events to answers. Nothing here appends an event or calls a model."""
