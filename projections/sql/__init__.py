"""The SQL read model: a study as flat tables, in DuckDB."""
