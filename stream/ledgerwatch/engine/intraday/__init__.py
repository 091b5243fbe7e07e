"""Warnings within the day: a flow of lines that has stopped, slumped or surged."""
