"""Release 0.1 pickled a model's objects, by the names that their classes had then."""

from spark_fairrank.core import model_file, rules, settings
from spark_fairrank.core.model import FittedModel, Stored
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.xorder.settings import XOrderSettings

# Such a pickle imports the model's class first, and so this module before it looks for these.
vars(settings).update(XOrderSettings=XOrderSettings, ThresholdSettings=ThresholdSettings)
vars(rules).update(ThresholdRule=ThresholdRule)


def file_of(unpickled: FittedModel) -> str:
    """The model file of a FittedModel that has the fields of release 0.1."""
    vars(unpickled)["segments"] = {}
    vars(unpickled)["stored"] = Stored(unpickled.settings.to_mapping(), unpickled.summary)
    return model_file.dumps(unpickled)
