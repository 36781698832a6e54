"""Conducts a study: study files and skills, sandboxes, assistants, capture and the use cases."""
