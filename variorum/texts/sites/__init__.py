"""A collation coded as the sites that a copy model sees."""

from variorum.texts.sites.sites import Kind, Sites, SiteText

__all__ = ["Kind", "SiteText", "Sites"]
