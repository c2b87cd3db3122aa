"""The language of `--rule`: its parser, and the value of a condition on each row."""
