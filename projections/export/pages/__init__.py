"""An export's templates, and what they draw on."""
