"""A collation coded as the sites that a copy model sees."""

from variorum.texts.sites.sites import Habit, Kind, Sites, SiteText

__all__ = ["Habit", "Kind", "SiteText", "Sites"]
