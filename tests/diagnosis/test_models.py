import numpy as np
import pytest

from pumpwatch.diagnosis.baseline.cluster_model import ClusterModel
from pumpwatch.diagnosis.measure.features import NAMES, family_mask
from pumpwatch.diagnosis.models import Models


def models_with(**centres):
    """Wide fingerprints, each so far above health in every feature."""
    ones, groups = np.ones((1, len(NAMES))), family_mask("wide")[None]
    known = {
        label: ClusterModel(groups, centre * ones, ones, np.array([[3.5]]))
        for label, centre in centres.items()
    }
    return Models(None, None, None, None, known)


@pytest.mark.parametrize(
    ("centres", "level", "named"),
    [
        ({"a": 10, "b": 12}, 11, True),  # plainly like it, whatever else is near
        ({"a": 10, "b": 20}, 13, True),
        ({"a": 10, "b": 17}, 13, False),  # nearly as like another fault
        ({"a": 7}, 10, True),
        ({"a": 7}, 4, False),  # nearly as like health
        ({"a": 10}, 14, False),  # outside it
    ],
)
def test_between_speeds_a_loose_likeness_names_a_fault_only_with_no_rival(centres, level, named):
    assert models_with(**centres).resembles_between(np.full(len(NAMES), level), "a") == named
