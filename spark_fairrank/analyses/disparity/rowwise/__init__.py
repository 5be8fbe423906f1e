"""What a disparity does with each row.

Executors get this package by value, so it may import only numpy and modules that are sent likewise.
"""
