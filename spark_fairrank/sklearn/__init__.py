"""Fair thresholds as a scikit-learn estimator. It needs the extra ``[sklearn]``."""

from inspect import isfunction as _isfunction

from spark_fairrank.sklearn.classifier import FairClassifier

__all__ = ["FairClassifier"]

# A pickle names this public module, so that it still opens if the class moves. The methods go with
# their class, or the API reference cannot find them.
for _own in (FairClassifier, *filter(_isfunction, vars(FairClassifier).values())):
    _own.__module__ = __name__
