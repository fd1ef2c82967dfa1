"""Gearbox and bearing fault diagnosis from vibration, across speeds and loads."""
