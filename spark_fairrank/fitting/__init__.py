"""What a fit does around its method. Spark and ``local`` both start in ``fit`` or ``frontier``."""
