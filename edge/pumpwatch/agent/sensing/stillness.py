"""The step between a window's assessment and the alarms, which the loop and `replay` share."""

from pumpwatch.agent.sensing.falls import FallDetector
from pumpwatch.agent.sensing.neighbours import ImpactListener
from pumpwatch.agent.sensing.standstill import Standstill, StandstillDetector
from pumpwatch.diagnosis.assessment import SENSOR_FAULT, Assessment
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.neighbour import NeighbourImpacts


class StopDetector:
    """Finds the stops that one window cannot show: a learned standstill, and a sudden fall.

    It also learns the impacts that are felt at a stop, for `Assessor.neighbour`.
    """

    def __init__(
        self, known: Standstill | None = None, felt: NeighbourImpacts | None = None
    ) -> None:
        self.impacts = ImpactListener(felt)
        self.standstill = StandstillDetector(known)
        self.fall = FallDetector()

    def follow(
        self,
        assessment: Assessment,
        machine: Machine,
        length_s: float,
        *,
        contact: bool | None = None,
        in_doubt: bool = False,
    ) -> Assessment:
        """The assessment, made `stopped` if the windows before it show a stop.

        `length_s` is the time since the last window. `contact` is whether a trusted running
        contact is closed, and `in_doubt` is as in `StandstillDetector.follow`.
        """
        if not told_of_running(assessment, contact):
            fixed_speed = bool(machine.rpm)
            assessment = self.standstill.follow(
                assessment, fixed_speed=fixed_speed, in_doubt=in_doubt
            )
            if rms := self.standstill.started_from_rms:
                self.impacts.started_from(rms)
        assessment = self.fall.follow(assessment, length_s)
        if assessment.measurement and assessment.verdict != SENSOR_FAULT:
            stopped = self._surely_stopped(assessment, contact)
            self.impacts.follow(assessment.measurement, stopped=stopped)
        return assessment

    def _surely_stopped(self, assessment: Assessment, contact: bool | None) -> bool:
        """A low level alone may be a loose sensor or dry running, with the pump's own impacts."""
        if contact is not None:
            return not (contact or assessment.level.rough)
        return (
            bool(assessment.basis == "stopped" and self.standstill.known) and not self.fall.fallen
        )

    def interrupt(self) -> None:
        """Begin again after a gap in the signal, keeping only what has been learned."""
        self.standstill, self.fall = StandstillDetector(self.standstill.known), FallDetector()
        self.impacts = ImpactListener(self.impacts.known)


def told_of_running(assessment: Assessment, contact: bool | None) -> bool:
    """Whether a contact or a speed input says if the pump runs, so that vibration need not."""
    return contact is not None or assessment.speed_source == "received"
