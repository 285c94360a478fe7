"""Cases for test_upstream_results.py."""
