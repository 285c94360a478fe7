"""Turns recorded replies into cases for test_recorded_replies.py."""
