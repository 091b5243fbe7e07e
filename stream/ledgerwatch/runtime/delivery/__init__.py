"""Tells people of what the alert stage has decided to notify, through Apprise and through Alertmanager."""
