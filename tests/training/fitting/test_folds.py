import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pumpwatch.diagnosis.machine import Machine
from pumpwatch.recordings.facts import Facts
from pumpwatch_training.fitting.folds import make_folds
from pumpwatch_training.windows import LabelledRecording, WindowTable

listed_recordings = st.tuples(
    st.sampled_from(["normal", "a", "b"]), st.sampled_from([None, *"pqrs"]), st.integers(2, 6)
)


@given(st.lists(listed_recordings, min_size=1, max_size=12))
def test_folds_split_only_what_they_say_they_split(listed):
    recordings = [
        LabelledRecording(label, part, Facts(), Machine(), None) for label, part, _ in listed
    ]
    owner = np.repeat(np.arange(len(listed)), [windows for *_, windows in listed])
    table = WindowTable(recordings, "g", 4600, [None] * len(owner), owner, np.zeros_like(owner))
    folds = make_folds(table)
    assert sorted(np.concatenate([test for _, test in folds.splits])) == list(range(len(owner)))
    for trained, tested in folds.splits:
        assert set(table.labels[trained]) == set(table.labels)
        for index in set(owner[trained]) & set(owner[tested]):
            assert [t.label for t in recordings].count(recordings[index].label) == 1
        strong = [
            {
                recordings[i].part
                for i in owner[side]
                if folds.held_out[recordings[i].label] == "parts"
            }
            for side in (trained, tested)
        ]
        assert not strong[0] & strong[1]
