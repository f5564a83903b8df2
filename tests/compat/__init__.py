"""Compatibility with XProf."""
