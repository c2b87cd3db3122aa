"""The release number, which the outputs record."""

VERSION = "0.3.0"
