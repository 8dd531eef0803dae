"""Snort's text formats, some of which Suricata writes too."""
