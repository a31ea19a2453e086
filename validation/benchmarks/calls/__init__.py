"""The entries of every_call.py."""
