"""Lectures whose code runs: what you read is what ran."""
