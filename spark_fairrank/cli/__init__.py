"""The command line: commands, config files, and reading and writing data."""
