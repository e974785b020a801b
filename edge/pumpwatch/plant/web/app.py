"""The page's routes. They read the state folder, and pass commands on as any other client does."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    current_app,
    flash,
    redirect,
    request,
    send_file,
    url_for,
)
from flask import render_template as render
from flask.typing import ResponseReturnValue

from pumpwatch.agent.captures.labels import MAX_NOTE_CHARS
from pumpwatch.agent.control.client import send
from pumpwatch.agent.control.status import Status, read_status
from pumpwatch.agent.storage.captures import Capture, each_capture, find_capture, list_captures
from pumpwatch.agent.storage.history import History
from pumpwatch.agent.storage.schema import Event
from pumpwatch.agent.storage.state import State
from pumpwatch.diagnosis.assessment import HEALTHY_FROM
from pumpwatch.errors import PumpwatchError
from pumpwatch.plant.web import phrasing
from pumpwatch.plant.web.capture import capture_plots, verdict_in_words
from pumpwatch.plant.web.headline import headline, remarks
from pumpwatch.plant.web.pack import write_pack
from pumpwatch.plant.web.site import new_app
from pumpwatch.plant.web.trend import SPANS_S, trend_plot
from pumpwatch.recordings.labels import MAX_LABEL_CHARS
from pumpwatch.reports.interactive.plot import CHARTS_SCRIPT, library_script
from pumpwatch.settings.file import load_settings

_LATEST, _PAGE = 6, 50  # rows on the front page, and on a page of their own
_HOUR_ROWS = 60
_ID = "int(max=1000000000000)"
_SHELVES_S = (900, 3_600, 4 * 3_600, 8 * 3_600, 24 * 3_600)
_YEAR_S = 365 * 86_400
_OPENED = ("alarm", "warning", "capture")  # the events that have captures and take a label
_FILTERS = {
    "all": ("All events", ()),
    "raised": ("Warnings and alarms", ("alarm", "warning", "cleared")),
    "alarms": ("Alarms", ("alarm",)),
    "notices": ("Notices", ("notice",)),
    "commands": ("Acknowledged, reset, shelved", ("ack", "reset", "shelve", "unshelve")),
    "labels": ("Labels and captures", ("label", "capture")),
    "changes": ("Model, baseline, settings", ("model", "baseline", "settings", "restore")),
    "monitor": ("The monitor itself", ("fault", "recovered", "started", "exited", "clock")),
}

routes = Blueprint("page", __name__)


def create_app(state: State, password: str | None, config: Path | None = None) -> Flask:
    """`config` is the settings file, which an event pack quotes."""
    app = new_app(password)
    app.config.update(STATE=state, SETTINGS_FILE=config)
    app.jinja_env.filters.update(
        verdict_in_words=verdict_in_words,
        for_page=lambda text: phrasing.for_page(text, state.folder),
        event_text=lambda event: phrasing.event_text(event, state.folder),
        kind_title=phrasing.kind_title,
        duration=phrasing.duration_in_words,
        link=_link,
    )
    app.jinja_env.globals.update(
        FILTERS=_FILTERS,
        HEALTHY_FROM=HEALTHY_FROM,
        LIBRARY_EDITION=int(library_script().stat().st_mtime),
        MAX_LABEL_CHARS=MAX_LABEL_CHARS,
        MAX_NOTE_CHARS=MAX_NOTE_CHARS,
        SPANS_S=SPANS_S,
    )
    app.register_blueprint(routes)
    return app


@routes.get("/")
def front() -> str:
    status = _status()
    try:
        with History(_state()) as history:
            events, log_problem = history.latest_events(_LATEST), None
            minutes = history.minutes(_HOUR_ROWS + 1)
    except PumpwatchError as error:  # the state of the pump matters more than its past
        events, minutes, log_problem = [], [], str(error)
    return render(
        "front.html",
        status=status,
        banner=headline(status),
        unacknowledged=not status.acknowledged or status.problem_unacknowledged,
        remarks=remarks(status),
        events=events,
        log_problem=log_problem,
        shelves_s=sorted({min(each, status.max_shelf_s) for each in _SHELVES_S} - {0}),
        span=_span("day" if len(minutes) > _HOUR_ROWS else "hour"),
        # The trend's address changes, and so it is drawn again, when a minute has been logged.
        edition=int(minutes[-1].time_s) if minutes else None,
    )


@routes.get("/trend")
def trend() -> str:
    """The chart alone, which the front page fetches."""
    return _trend("trend.html", _span("day"), full=False)


@routes.get("/trends")
def trends() -> str:
    with History(_state()) as history:
        logged_s = history.logged_span_s(SPANS_S["month"]) - SPANS_S["hour"]  # its spare hour
    fitting = next(span for span, span_s in SPANS_S.items() if span_s >= logged_s)
    return _trend("trends.html", _span(fitting), full=True)


@routes.post("/<any(ack,reset,shelve):command>")
def act(command: str) -> ResponseReturnValue:
    event_id = request.form.get("event", type=int)  # the one that the page showed
    named: dict[str, object] = {} if event_id is None else {"event_id": event_id}
    if command == "ack" and (problem_id := request.form.get("problem")):
        named["problem_id"] = problem_id
    if command == "shelve":
        if (seconds := request.form.get("seconds", type=float)) is None:
            abort(400, "Choose for how long to shelve the alarms.")
        named = (named if seconds else {}) | {"duration_s": seconds}  # to end one is always safe
    _command(command, **named)
    return redirect(url_for(".front"), 303)


@routes.post("/capture")
def capture_now() -> ResponseReturnValue:
    if _command("capture", "Captured."):
        for found in each_capture(_state()):
            if found.kind == "manual":
                return redirect(url_for(".capture", capture_id=found.id), 303)
    return redirect(url_for(".captures"), 303)


@routes.get("/events")
def events() -> str:
    show, words = request.args.get("show", "all"), request.args.get("words", "").strip()
    _, kinds = _FILTERS.get(show) or abort(404)
    up_to = request.args.get("to", 2**63, type=int)
    with History(_state()) as history:
        found = history.find_events(kinds, words=words, up_to=up_to, limit=_PAGE + 1)
    older = found[_PAGE].id if len(found) > _PAGE else 0
    return render(
        "events.html", status=_status(), events=found[:_PAGE], older=older, show=show, words=words
    )


@routes.route(f"/events/<{_ID}:event_id>", methods=["GET", "POST"])
def event(event_id: int) -> ResponseReturnValue:
    with History(_state()) as history:
        found = history.event(event_id) or abort(404, f"The log has no event {event_id}.")
        labels = history.find_events(["label"], words=f"{found.kind} {event_id}")
    return _labelled(
        "event.html",
        {"event_id": event_id},
        event=found,
        captures=list_captures(_state(), event_id)[::-1],
        labellings=[e for e in labels if phrasing.labelled_by(e) == (found.kind, event_id)],
    )


@routes.get(f"/events/<{_ID}:event_id>/pack")
def pack(event_id: int) -> Response:
    config = current_app.config["SETTINGS_FILE"]
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "pack.html")
        found = write_pack(path, _state(), event_id, load_settings(config) if config else None)
        content = path.open("rb")  # it outlives its folder, and the server closes it
    name = f"{found.kind}-{found.id}.html"
    return send_file(content, as_attachment=True, download_name=name)


@routes.get(f"/labelled/<{_ID}:number>")
def labelled_capture(number: int) -> ResponseReturnValue:
    """A label's "capture 7" is the event of a capture on request, or else a routine capture."""
    with History(_state()) as history:
        found = history.event(number)
    if found and found.kind == "capture":
        return redirect(url_for(".event", event_id=number))
    return redirect(url_for(".capture", capture_id=number))


@routes.get("/captures")
def captures() -> str:
    shown = max(min(request.args.get("count", _PAGE, type=int), 100_000), 1)
    found = list_captures(_state(), limit=shown + 1)
    more = 4 * shown if len(found) > shown else None
    return render("captures.html", status=_status(), captures=found[:shown], more=more)


@routes.route(f"/captures/<{_ID}:capture_id>", methods=["GET", "POST"])
def capture(capture_id: int) -> ResponseReturnValue:
    found = _capture(capture_id)
    plots = capture_plots(_state(), found)
    return _labelled("capture.html", {"capture_id": capture_id}, capture=found, plots=plots)


@routes.get(f"/captures/<{_ID}:capture_id>.wav")
def download(capture_id: int) -> Response:
    return send_file(_capture(capture_id).wav(_state()).resolve(), as_attachment=True)


@routes.get("/plotly.js")
def library() -> Response:
    """Browsers keep it, as its address changes when it does."""
    return send_file(library_script(), "text/javascript", max_age=_YEAR_S)


@routes.get("/charts.js")
def charts() -> Response:
    return send_file(CHARTS_SCRIPT, "text/javascript")


@routes.app_errorhandler(PumpwatchError)
@routes.app_errorhandler(OSError)
def explain(error: Exception) -> ResponseReturnValue:
    text = phrasing.for_page(str(error), _state().folder)
    return render("problem.html", title="This cannot be shown", text=text), 503


def _state() -> State:
    state: State = current_app.config["STATE"]
    return state


def _status() -> Status:
    return read_status(_state())


def _capture(capture_id: int) -> Capture:
    return find_capture(_state(), capture_id) or abort(
        404, f"There is no capture {capture_id}. Unlabelled ones are pruned when space runs out."
    )


def _span(default: str) -> str:
    span = request.args.get("span", default)
    return span if span in SPANS_S else abort(404)


def _trend(template: str, span: str, *, full: bool) -> str:
    def describe(event: Event) -> tuple[str, str | None]:
        return phrasing.event_text(event, _state().folder), _link(event)[1]

    status = _status()
    with History(_state()) as history:
        plot = trend_plot(history, status, SPANS_S[span], describe, full=full)
        last_s = next((minute.time_s for minute in history.minutes(1)), None)
    return render(template, status=status, plot=plot, span=span, last_s=last_s)


def _link(event: Event) -> tuple[str, str | None]:
    """The name and the address of what an event is, or of what it labels."""
    if event.kind in _OPENED:
        return f"{event.kind} {event.id}", url_for("page.event", event_id=event.id)
    if not (labelled := phrasing.labelled_by(event)):
        return "", None
    kind, number = labelled
    if kind == "capture":
        return f"capture {number}", url_for("page.labelled_capture", number=number)
    return f"{kind} {number}", url_for("page.event", event_id=number)


def _command(command: str, done: str = "", /, **arguments: Any) -> bool:
    """Send it, and show `done` or else the answer on the next page."""
    try:
        answer = send(_state(), command, by=f"web {request.remote_addr}", **arguments)
    except (PumpwatchError, OSError) as error:
        flash(phrasing.for_page(str(error), _state().folder), "warning")
        return False
    flash(done or phrasing.for_page(answer, _state().folder), "neutral")
    return True


def _labelled(template: str, target: dict[str, int], **values: Any) -> ResponseReturnValue:
    """A page with the label form. After a refusal, what was typed is still in it."""
    posted = request.method == "POST"
    if posted:
        label = None if "remove" in request.form else request.form.get("label", "")
        note = "" if label is None else request.form.get("note", "").replace("\r\n", "\n")
        if _command("label", label=label, note=note, shown=request.form.get("shown"), **target):
            return redirect(request.path, 303)
    return render(template, status=_status(), **values), 400 if posted else 200
