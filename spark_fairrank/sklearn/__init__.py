"""Fair thresholds as a scikit-learn estimator. It needs the extra ``[sklearn]``."""

from spark_fairrank.sklearn.classifier import FairClassifier

__all__ = ["FairClassifier"]
