"""The release number, which the outputs record."""

VERSION = "0.4.0"
