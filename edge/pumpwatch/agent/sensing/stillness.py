"""The step between a window's assessment and the alarms, which the loop and `replay` share."""

from pumpwatch.agent.sensing.falls import FallDetector
from pumpwatch.agent.sensing.standstill import Standstill, StandstillDetector
from pumpwatch.diagnosis.assessment import Assessment
from pumpwatch.diagnosis.assessor import Assessor


class StopDetector:
    """Finds the stops that one window cannot show: a learned standstill, and a sudden fall."""

    def __init__(self, known: Standstill | None = None) -> None:
        self.standstill = StandstillDetector(known)
        self.fall = FallDetector()

    def follow(
        self,
        assessment: Assessment,
        assessor: Assessor,
        length_s: float,
        *,
        contact: bool | None = None,
        in_doubt: bool = False,
    ) -> Assessment:
        """The assessor's latest assessment, made `stopped` if the windows before it show a stop.

        `length_s` is the time since the last window. `contact` is whether a trusted running
        contact is closed, and `in_doubt` is as in `StandstillDetector.follow`.
        """
        if not told_of_running(assessment, contact):
            fixed_speed = bool(assessor.machine.rpm)
            assessment = self.standstill.follow(
                assessment, fixed_speed=fixed_speed, in_doubt=in_doubt
            )
        return self.fall.follow(assessment, length_s)

    def interrupt(self) -> None:
        """Begin again after a gap in the signal, keeping only what has been learned."""
        self.standstill, self.fall = StandstillDetector(self.standstill.known), FallDetector()


def told_of_running(assessment: Assessment, contact: bool | None) -> bool:
    """Whether a contact or a speed input says if the pump runs, so that vibration need not."""
    return contact is not None or assessment.speed_source == "received"
