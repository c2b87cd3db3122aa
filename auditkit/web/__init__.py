"""`auditkit ui`: the same pipeline, from a page on this machine."""

from auditkit.web.server import serve

__all__ = ["serve"]
