"""The reports and plots. They need the extra ``[report]``."""
