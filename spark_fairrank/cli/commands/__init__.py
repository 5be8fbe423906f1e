"""One module a command, each with ``run(given, session) -> exit status``."""
