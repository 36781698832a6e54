"""Calling a model: the recorded door, its provider, prices and the spending cap."""
