"""What the tests of several pages read from a response and from the log."""

import json
import re
from base64 import b64decode
from itertools import pairwise

import numpy as np

from pumpwatch.agent.storage.history import History


def charts(response):
    assert response.status_code == 200, response.text
    return [json.loads(data) for data in re.findall(r'json">(.*?)</script>', response.text)]


def alarm_id(state):
    with History(state) as history:
        return history.latest_events(1, "alarm")[0].id


def curve(chart, title, name=None):
    """The x and y of a panel's curve, by default its first."""
    for before, panel in pairwise(chart["panels"]):
        panel.setdefault("x", before["x"])
    panel = next(panel for panel in chart["panels"] if panel["title"].startswith(title))
    values = next(c["values"] for c in panel["curves"] if name in (None, c["name"]))
    return np.frombuffer(b64decode(panel["x"])), np.frombuffer(b64decode(values), np.float32)
