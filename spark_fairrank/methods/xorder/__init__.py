"""Score maps that close the xAUC or PRF gap (Cui, Pan, Zhang and Wang, KDD 2021)."""
