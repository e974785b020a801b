"""The health and fault models, run by onnxruntime."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.cluster_model import ClusterModel
from pumpwatch.diagnosis.measure.features import RMS, RPM, Columns
from pumpwatch.window import Floats, Samples

# A fault that was never trained lies about as far from several classes. Settled on `speeds`.
_CLEARLY_NEARER = 1.5


class OnnxModel:
    """A classifier from rows of "features" to "probabilities", one for each of its labels."""

    def __init__(self, content: bytes, labels: Iterable[str]) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = (
            "1"  # read on import; it reports to its maker otherwise
        )
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4  # failures are raised; it need not print them too
        self.content, self.labels = content, tuple(labels)
        self._session = onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=0
        )

    def __call__(self, rows: Samples) -> Samples:
        return np.asarray(self._session.run(["probabilities"], {"features": rows})[0])


@dataclass(frozen=True, eq=False)
class HealthyLine:
    """The healthy pump's features against speed. Models see each window less this line."""

    centres: Floats
    """[speed, feature], slowest first. Between them it runs straight against log speed."""

    def taken_from(self, rows: Floats) -> Floats:
        """Rows with no speed are taken to be midway."""
        steps = np.arange(len(self.centres))
        at = np.interp(np.log(rows[..., RPM]), np.log(self.centres[:, RPM]), steps)
        at = np.nan_to_num(at, nan=steps.mean())
        weights = np.maximum(1 - np.abs(at[..., None] - steps), 0)
        return np.asarray(rows - weights @ np.nan_to_num(self.centres))


@dataclass(frozen=True, eq=False)
class Models:
    """What a bundle that was trained with faults adds to the baseline."""

    columns: Columns
    fill: Floats
    """The training mean of each column, which stands in for a speed or bearing not given."""
    health: OnnxModel
    fault: OnnxModel
    fingerprints: dict[str, ClusterModel]
    """Where each fault's training windows lay. A model names anything; these are what it knows."""
    line: HealthyLine | None = None
    """If they were trained at several speeds."""
    close: dict[str, ClusterModel] = field(default_factory=dict)
    """Tighter fingerprints, if the others gave wrong names to parts that were held out."""

    def levelled(self, rows: Floats) -> Floats:
        """Features as the models and the fingerprints know them."""
        return self.line.taken_from(rows) if self.line else rows

    def inputs(self, rows: Floats) -> Samples:
        chosen = self.levelled(rows).take(self.columns, axis=-1).reshape(-1, self.columns.size)
        return np.where(np.isfinite(chosen), chosen, self.fill).astype(np.float32)

    def judge(self, row: Floats) -> tuple[float, dict[str, float]]:
        """The confidence value, 1 - P(fault), and the fault model's probability of each label."""
        inputs = self.inputs(row)
        health = self.health(inputs)[0]
        fault = health if self.fault.content == self.health.content else self.fault(inputs)[0]
        confidence = float(health[self.health.labels.index(NORMAL)])
        return confidence, dict(zip(self.fault.labels, fault.tolist(), strict=True))

    def resembles(self, row: Floats, label: str) -> bool:
        """Whether a window at a trained speed lies in this fault's fingerprint."""
        known = (self.close or self.fingerprints).get(label)
        return known is not None and known.covers(self.levelled(row))

    def resembles_between(self, row: Floats, label: str) -> bool:
        """The same between trained speeds, where other resonances ring and no likeness is close.

        The wide fingerprint is used, but its outskirts hold other faults too. A window there must
        be clearly nearer to this fault than to any other, and than to health.
        """
        row, known = self.levelled(row), self.fingerprints.get(label)
        if known is None or not known.covers(row):
            return False
        if known.covers_plainly(row):
            return True
        rivals = [other for other in self.fingerprints.values() if other is not known]
        rivals.append(replace(known, centres=0 * known.centres))  # the healthy line itself
        return _CLEARLY_NEARER * known.distance(row) <= min(one.distance(row) for one in rivals)

    def quietest_rms(self, healthy_rms: float) -> float:
        """The level of the quietest fault, at a speed where health has that level."""
        return self._quietest_rms * (healthy_rms if self.line else 1)

    @cached_property
    def _quietest_rms(self) -> float:
        level_db = min(known.centres[:, RMS].min() for known in self.fingerprints.values())
        return float(10 ** (level_db / 20))
