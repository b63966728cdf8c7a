"""Test functions over real vectors."""
