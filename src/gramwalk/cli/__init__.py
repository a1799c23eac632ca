"""The commands: parse, call, print. They import the engine only when they run, so that `--help` is quick."""
