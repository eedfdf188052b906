"""What all our web pages share: their shell, style, charts and tables, and a loopback server."""

from evaluation.pages.shell import in_iframe, page

__all__ = ["in_iframe", "page"]
