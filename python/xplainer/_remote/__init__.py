"""Logdirs in object stores: listing them with fsspec, and a bounded cache of their files."""
