"""Judges an audit's figures against limits."""
