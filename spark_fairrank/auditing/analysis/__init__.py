"""Turns a table of counts into an audit's results, and finds what to say about them."""
