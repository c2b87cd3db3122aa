"""The local web page of `auditkit ui`, which runs the same pipeline as the command."""

from auditkit.web.server import serve

__all__ = ["serve"]
