"""Configuring, running and loading a study."""
