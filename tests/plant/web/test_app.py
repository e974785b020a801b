import re
import subprocess
import sys
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from pumpwatch.agent.control.status import read_status, write_status
from pumpwatch.agent.running import running
from pumpwatch.agent.sensing.sources import Reading
from pumpwatch.agent.storage.captures import describe_capture, list_captures
from pumpwatch.agent.storage.history import History
from pumpwatch.hardware.lines import MemoryLines
from pumpwatch.plant.web.headline import headline, remarks
from pumpwatch.settings.file import Settings
from pumpwatch.simulation.pump import Pump
from tests.plant.web.pages import alarm_id, charts, curve


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def offered(response):
    return set(re.findall(r"<button(?![^>]*disabled)[^>]*>([^<]*)", response.text))


def test_an_empty_folder_shows_every_page_and_nothing_healthy(client):
    assert "Not monitoring" in words(client.get("/"))
    assert "Nothing has happened yet" in words(client.get("/events"))
    assert "No waveform is stored" in words(client.get("/captures"))
    assert "Nothing has been logged yet" in words(client.get("/trends"))


def test_the_front_page_has_it_all_at_a_glance(client, report):
    report(condition="learning", learning=0.379, monitor="check", advice="let it run")
    text = words(client.get("/"))
    for part in ("Let it run.", "0.97", "zone A 1.9 mm/s", "-4 °C", "37% learned", "2,961 rpm"):
        assert part in text


def test_a_dead_agent_does_not_leave_a_healthy_page(client, state, healthy):
    write_status(state, replace(healthy, live=True))
    text = words(client.get("/"))
    assert "Not monitoring" in text
    assert "Last heard from" in text
    assert not re.search("Healthy|0.97|energised", text)


@pytest.mark.parametrize(
    ("changes", "title", "tone"),
    [
        ({}, "Healthy", "ok"),
        ({"verdict": "no_finding"}, "No finding", "neutral"),
        ({"condition": "blind", "verdict": "sensor_fault"}, "Cannot see the pump", "warning"),
        ({"condition": "suspect", "verdict": "ball"}, "Checking a finding: ball", "neutral"),
        ({"condition": "warning", "verdict": "unknown"}, "Warning: unknown fault", "warning"),
        ({"condition": "alarm", "alarm": "alarm"}, "Alarm", "alarm"),
    ],
)
def test_only_a_pump_seen_to_be_normal_is_green(healthy, changes, title, tone):
    banner = headline(replace(healthy, live=True, **changes))
    assert (banner.headline, banner.tone) == (title, tone)


@pytest.mark.parametrize("condition", ["offline", "starting", "blind", "shelved", "alarm"])
def test_a_latched_alarm_and_its_cause_show_whatever_else_is_going_on(healthy, condition):
    status = replace(healthy, alarm="alarm", alarm_cause="Bearing at 95 °C", condition=condition)
    status = replace(status, live=condition != "offline")
    banner = headline(status)
    shown = [(banner.text, banner.tone), *remarks(status)]
    assert any("95 °C" in text and tone == "alarm" for text, tone in shown)


def test_reset_is_refused_while_the_fault_lasts(agent, alarmed, client):
    agent(Pump(outer_race=0.6))
    assert "still there" in words(client.post("/reset", follow_redirects=True))
    agent(Pump(rpm=0))
    assert "Reset the alarm" in words(client.post("/reset", follow_redirects=True))
    assert read_status(alarmed).alarm == "ok"
    assert "(web 127.0.0.1)" in words(client.get("/events"))


def test_the_front_page_shows_the_check_of_the_baseline(alarmed, client):
    assert "Not checked. No start or stop was seen" in words(client.get("/"))


def test_a_capture_can_be_asked_for(agent, alarmed, client):
    agent(Pump())
    opened = client.post("/capture", follow_redirects=True)
    (capture,) = list_captures(alarmed, limit=1)
    assert (capture.kind, opened.request.path) == ("manual", f"/captures/{capture.id}")
    assert str(alarmed.folder) not in opened.text


def test_a_shelf_is_limited_answers_its_event_and_can_be_ended(agent, alarmed, client):
    agent(Pump(outer_race=0.6))
    event = read_status(alarmed).alarm_event
    assert {"15 min", "8 h", "24 h"} <= offered(client.get("/"))
    for form, refusal in (
        ({"seconds": 900, "event": 0}, "not the one you answered"),
        ({"seconds": 90_000, "event": event}, "at most 24 hours"),
        ({"seconds": "nan", "event": event}, "at most 24 hours"),
        ({"event": event}, "for how long"),
    ):
        assert refusal in client.post("/shelve", data=form, follow_redirects=True).text
        assert not read_status(alarmed).shelved_s
    shelved = client.post("/shelve", data={"seconds": 900, "event": event}, follow_redirects=True)
    assert (read_status(alarmed).shelved_s, "End the shelf" in offered(shelved)) == (900, True)
    client.post("/shelve", data={"seconds": 0, "event": 0})
    assert not read_status(alarmed).shelved_s


def test_shelving_is_not_offered_where_it_is_forbidden(client, report):
    report(max_shelf_s=0)
    assert offered(client.get("/")) == {"Cancel"}


def test_no_page_shows_a_command_a_path_or_an_identifier(agent, alarmed, client):
    agent(Pump(outer_race=0.6))
    event = f"/events/{alarm_id(alarmed)}"
    pages = [client.post(path, follow_redirects=True) for path in ("/ack", "/reset", "/capture")]
    pages.append(client.post(event, data={"label": "seal leak"}, follow_redirects=True))
    pages += map(client.get, ("/", "/trends", "/events", "/captures"))
    alarmed.log.write_bytes(b"not a database" * 500)
    pages.append(client.get("/events"))
    for page in pages:
        text = re.sub(r"<script.*?</script>", "", page.text)
        text = re.sub(r'<p class="brand">.*|<title>.*|<[^>]*>', " ", text)
        assert not re.search(rf"pumpwatch [a-z]|{alarmed.folder}|\w_\w", text)


def test_the_page_needs_neither_matplotlib_nor_plotlys_python(alarmed):
    program = f"""
import sys, pathlib
sys.modules["matplotlib"] = None
from pumpwatch.plant.web.app import State, create_app
client = create_app(State(pathlib.Path({str(alarmed.folder)!r})), None).test_client()
for path in ("/", "/trends", "/captures/{list_captures(alarmed)[0].id}", "/plotly.js"):
    assert client.get(path).status_code == 200
assert not sys.modules.keys() & {{"plotly", "numba", "onnxruntime"}}
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_only_the_library_is_kept_by_browsers(client):
    with client.get("/plotly.js") as library:
        assert library.cache_control.max_age > 86_400
    assert client.get("/").cache_control.no_store


def test_a_capture_is_drawn_and_downloaded(alarmed, client):
    capture = list_captures(alarmed, alarm_id(alarmed))[0]
    path = f"/captures/{capture.id}"
    assert "Verdict Outer race" in words(client.get(path))
    waveform, velocity, spectrum, envelope = charts(client.get(path))
    assert len(curve(waveform, "Acceleration, g")[1]) == 5_120
    hz, mm_s = curve(velocity, "Velocity")
    assert hz[mm_s.argmax()] == pytest.approx(velocity["shaft_hz"], abs=1)
    with History(alarmed) as history:  # a tone between two bins reads up to 15% low
        assert mm_s.max() == pytest.approx(history.windows(1)[0].indicators.shaft_mm_s, rel=0.2)
    assert np.isfinite(curve(spectrum, "Peak amplitude, g", "Healthy baseline")[1]).all()
    (marker,) = (marker for marker in envelope["harmonics"] if marker["shown"])
    assert (marker["name"], round(marker["hz"])) == ("Outer race", 177)
    with client.get(f"{path}.wav") as response:
        assert response.data == capture.wav(alarmed).read_bytes()
        assert response.headers["Content-Disposition"].startswith("attachment")
    capture.wav(alarmed).write_bytes(b"RIFF")
    assert client.get(path).status_code == 503


@pytest.mark.parametrize("rpm", [None, 2960])
def test_a_capture_is_shown_at_the_speed_that_the_tachometer_gave(state, client, rpm):
    settings = Settings(pump={"rpm": rpm, "bearing": "6205"})
    with running(state, settings, MemoryLines(), "simulation", signal_time=True) as agent:
        for seed in range(6):
            agent.step(Reading(Pump(2100).window(seed), speeds={"tachometer": 2100.0}))
        page = client.post("/capture", follow_redirects=True)
    assert charts(page)[-1]["shaft_hz"] == pytest.approx(35, rel=0.005)


def test_a_label_is_given_refused_and_removed_with_no_agent(alarmed, client):
    event_id = alarm_id(alarmed)
    path = f"/events/{event_id}"

    def labels():
        return {(capture.label, capture.note) for capture in list_captures(alarmed, event_id)}

    client.post(path, data={"label": "Outer Race", "note": "pitted"})
    assert labels() == {("outer_race", "pitted")}
    assert ">pitted</textarea>" in client.get(path).text
    refused = client.post(path, data={"label": "../x", "note": "a long story"})
    assert refused.status_code == 400
    assert "cannot be a label" in refused.text
    assert ">a long story</textarea>" in refused.text
    assert labels() == {("outer_race", "pitted")}
    client.post(path, data={"remove": ""})
    assert labels() == {(None, "")}


def test_a_page_does_not_replace_a_label_that_it_never_showed(alarmed, client):
    event_id = alarm_id(alarmed)
    path, capture = f"/events/{event_id}", list_captures(alarmed, event_id)[0]
    assert 'name="shown" value=""' in client.get(path).text
    client.post(f"/captures/{capture.id}", data={"label": "seal", "shown": ""})
    stale = client.post(path, data={"label": "ball", "shown": ""})
    assert "has become seal" in stale.text
    assert 'name="shown" value="seal"' in stale.text
    again = client.post(path, data={"label": "ball", "shown": "seal"}, follow_redirects=True)
    assert "It was seal." in again.text


def test_a_capture_shows_its_fault_though_most_windows_are_healthy(alarmed, client):
    capture = replace(
        list_captures(alarmed, alarm_id(alarmed))[0],
        verdicts=["normal"] * 12 + ["outer_race"] * 8,
        severities=["ok"] * 12 + ["warning"] * 8,
        note="us\udce9",  # as 0.1.0 stored a byte that is not UTF-8
    )
    describe_capture(alarmed, capture)
    for path in ("/captures", f"/captures/{capture.id}"):
        assert "Outer race in 8 of 20 windows" in words(client.get(path))


def test_a_damaged_log_leaves_the_state_in_view(state, client, report):
    report()
    state.log.write_bytes(b"not a database" * 500)
    assert re.search("Healthy.*cannot be read", words(client.get("/")))
    assert client.get("/events").status_code == 503


def test_a_log_that_was_set_aside_can_be_acknowledged(state, client, request):
    request.getfixturevalue("alarmed")
    client.post("/reset")
    state.log.write_bytes(b"not a database" * 500)
    request.getfixturevalue("agent")(Pump(), 2)
    assert "Acknowledge" in offered(client.get("/"))
    client.post("/ack")
    assert not read_status(state).problems


def test_acknowledge_is_not_offered_for_a_problem_that_only_mentions_it(client, report):
    report(problems=["The model in /srv/acknowledge is not in use."])
    assert "Acknowledge" not in offered(client.get("/"))


def test_older_events_are_a_page_away(client, log_event):
    for count in range(1, 61):
        log_event(f"number {count}.", kind="settings")
    first = client.get("/events")
    second = client.get(unescape(re.search(r'href="([^"]*)">Older', first.text)[1]))
    assert re.findall(r"Number (\d+)", first.text + second.text) == [*map(str, range(60, 0, -1))]
    assert "Older" not in second.text


@pytest.mark.parametrize(
    "path",
    [
        "/?span=x",
        "/trends?span=x",
        "/events?show=x",
        "/events/999",
        f"/events/{10**30}",
        "/captures/999.wav",
        "/captures/..%2flog.sqlite",
    ],
)
def test_what_is_not_there_is_not_found(alarmed, client, path):
    assert client.get(path).status_code == 404


@pytest.mark.parametrize("value", ["-1", "x", str(10**30)])
def test_odd_numbers_do_no_harm(alarmed, client, value):
    assert client.get(f"/events?to={value}").status_code == 200
    assert client.get(f"/captures?count={value}").status_code == 200


def test_events_are_filtered_by_kind_and_by_words(client, log_event):
    log_event("outer_race: 100% worn")
    log_event("Öl changed", kind="settings")
    log_event("Unlike its baseline", kind="notice")
    for query, found in (
        ("show=alarms", {"Outer"}),
        ("show=notices", {"Unlike"}),
        ("words=OUTER+race", {"Outer"}),
        ("words=öl", {"Öl"}),
        ("words=%25", {"Outer"}),
        ("show=alarms&words=changed", {"No event"}),
    ):
        listed = client.get(f"/events?{query}").text.partition('class="list"')[2]
        assert set(re.findall("Outer|Öl|Unlike|No event", listed)) == found


def test_the_standing_alarm_and_what_was_labelled_are_a_link_away(alarmed, client):
    def opened(name):
        link = re.search(rf'href="([^"]*)">Open {name}<', client.get("/events?show=labels").text)
        return client.get(link[1], follow_redirects=True)

    event_id, note = alarm_id(alarmed), "Part SKF_6205, see: pumpwatch log\n/mnt/a/b " + "x" * 450
    assert opened("the standing alarm").request.path == f"/events/{event_id}"
    client.post(f"/events/{event_id}", data={"label": "ball", "note": note.replace("\n", "\r\n")})
    assert f"stored windows. {note}</span>" in opened(f"alarm {event_id}").text
    routine = next(capture for capture in list_captures(alarmed) if capture.event_id is None)
    client.post(f"/captures/{routine.id}", data={"label": "normal"})
    assert opened(f"capture {routine.id}").request.path == f"/captures/{routine.id}"
