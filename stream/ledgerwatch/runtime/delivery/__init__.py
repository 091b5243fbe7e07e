"""Tells people, through Alertmanager, of what the group stage has decided to notify."""
