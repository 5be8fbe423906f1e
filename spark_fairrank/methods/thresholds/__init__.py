"""Threshold rules that hold rates together (Hardt, Price and Srebro, NeurIPS 2016)."""
