"""The table of each subject's strengths, which a population's network holds."""

import numpy as np
import pandas as pd

from sparsedig.errors import InputError
from sparsedig.results.document import label_from_json
from sparsedig.results.network import Network
from sparsedig.results.tables import _labelled


def subject_table(graph: Network) -> pd.DataFrame:
    """A row for each subject and edge."""
    if not (stored := graph.by_subject):
        raise InputError("This network has no subjects. Fit it with subject=.")
    try:
        labels, edges = [*map(label_from_json, stored["labels"])], len(stored["source"])
        ends = {name: stored[name] * len(labels) for name in ("source", "target")}
        numbers = {
            name: np.array(stored[name], float).reshape(len(labels) * edges)
            for name in ("strength", "std_error", "p_value")
        }
        subjects = pd.Series(labels).repeat(edges).reset_index(drop=True)
        return pd.DataFrame({"subject": subjects} | _labelled(graph, **ends) | numbers)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError("This network's table of subjects is damaged.") from error
