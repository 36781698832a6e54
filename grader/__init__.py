"""Task writer, evidence, blind judge and oracles. Values in, values out; no input names an arm."""
