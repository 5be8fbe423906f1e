"""The audit: fairness figures with confidence intervals, and the gate that judges them."""
