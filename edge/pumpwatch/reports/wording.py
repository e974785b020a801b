"""Verdicts and values as the reports and the status page put them."""

import re
from typing import Literal

from pumpwatch.diagnosis.assessment import BEARING, NORMAL, ROTOR, SENSOR_FAULT, UNKNOWN
from pumpwatch.plain import plain

Tone = Literal["ok", "warning", "alarm", "neutral"]

MISSING = "–"
_TITLES = {UNKNOWN: "Unknown fault", BEARING: "Bearing damage", ROTOR: "Rotor vibration"}
_IDENTIFIER = re.compile(r"(?<![\w./-])[^\W_]+(_[^\W_]+)+(?![\w/-]|\.\w)")  # not in a file's name
_SETTING = re.compile(r"\[[a-z]+\]")  # its table, as in "[storage] max_mb"


def verdict_title(verdict: str) -> str:
    return _TITLES.get(verdict) or label_title(verdict)


def with_severity(text: str, severity: str) -> str:
    """Such as "Alarm: outer race". With the severity ok, the text alone."""
    return text if severity == "ok" else f"{severity.capitalize()}: {text[0].lower()}{text[1:]}"


def label_title(label: str) -> str:
    return label[:1].upper() + label[1:].replace("_", " ")


def in_words(text: str) -> str:
    """A message with "outer race" for "outer_race". One that names a setting is left alone."""
    return text if _SETTING.search(text) else _IDENTIFIER.sub(_spaced, text)


def _spaced(identifier: re.Match[str]) -> str:
    return identifier[0].replace("_", " ")


def in_unit(quantity: str, unit: str | None) -> str:
    return f"{quantity}, {plain(unit)[:12]}" if unit else quantity


def verdict_tone(verdict: str, severity: str) -> Tone:
    """Green only for a pump that was seen and compared: not for `no_finding`, nor when blind."""
    if severity == "alarm":
        return "alarm"
    if severity == "warning" or verdict == SENSOR_FAULT:
        return "warning"
    return "ok" if verdict == NORMAL else "neutral"


def sentence(text: str) -> str:
    """Reasons and advice come as phrases, to fit a line of the terminal."""
    return text and text[0].upper() + text[1:].removesuffix(".") + "."


def number(value: float | None, style: str, unit: str | None = None) -> str:
    return MISSING if value is None else f"{value:{style}} {unit or ''}".strip()
