"""An export: rendering a study to files, and reading and checking such files. Nothing here writes one."""
