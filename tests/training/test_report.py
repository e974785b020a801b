import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from pumpwatch.cli.main import build_parser
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.facts import Facts
from pumpwatch_training.dataset import find_recordings
from pumpwatch_training.demo.story import PUMP
from pumpwatch_training.evaluation import plots
from pumpwatch_training.report import write_report
from pumpwatch_training.table import load_table
from pumpwatch_training.training import train
from pumpwatch_training.windows import no_progress


@pytest.fixture(scope="module")
def table(demo_data):
    entries = [e for e in find_recordings([demo_data]) if e.label in ("normal", "impeller")]
    return load_table(entries, Facts(), PUMP.machine)


def report(folder, table, recipe="default"):
    path = folder / "report.html"
    write_report(path, train(table, folder / "pump.model", recipe), "<b>mine</b>", no_progress)
    return path


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_opens_offline_with_every_figure(table, tmp_path):
    path = report(tmp_path, table.thinned(6))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked = browser.new_page(offline=True), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(path.as_uri())
        drawn = {
            section.locator("h2").inner_text(): section.locator("img").evaluate_all(
                "images => images.filter(image => image.naturalWidth).length"
            )
            for section in page.locator("section:has(img)").all()
        }
        text = page.inner_text("body")
    assert drawn == {
        "Confusion matrix": 2,
        "Learning curve": 1,
        "RFE ranking": 2,
        "t-SNE of the selected features": 1,
    }
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert re.search(
        "Written on 20.*On 6 seconds.*Facts assumed.*2,960 rpm.*Unit\\s+g\\s.*10,240 Hz",
        text,
        re.DOTALL,
    )
    assert all(part in text for part in ("impeller", "<b>mine</b>", "on 12 held-out windows"))


def test_two_windows_a_class_and_a_recipe_with_no_rfe(table, tmp_path):
    two = table.only((table.recording_index % 3 == 0) & (table.position < 2))
    page = report(tmp_path, two, "wavelet").read_text(encoding="utf-8")
    assert "does not use RFE" in page
    assert "only one point" in page
    assert "likely too high" in page


def test_a_healthy_only_bundle_claims_no_accuracy(table, tmp_path):
    page = report(tmp_path, table.only(table.labels == "normal")).read_text(encoding="utf-8")
    assert "false alarms only" in page
    assert "no RFE ranking" in page
    assert "balanced accuracy" not in page.lower()


def test_the_confusion_matrix_keeps_unknown_verdicts(monkeypatch):
    monkeypatch.setattr(plots.figures, "confusion", lambda counts, **names: (counts, names))
    labels, predicted = np.array(["normal", "ball", "ball"]), np.array(["ball", "ball", "unknown"])
    counts, names = plots.confusion(labels, predicted, ["normal", "ball"])
    assert counts == [[0, 1, 0], [0, 1, 1]]
    assert names["judged"] == ["normal", "ball", "unknown"]


@pytest.mark.parametrize(
    ("path", "cause"), [("nowhere/r.html", "no folder"), ("out.html", "its own file")]
)
def test_a_bad_path_is_refused_before_training(demo_data, tmp_path, monkeypatch, path, cause):
    monkeypatch.chdir(tmp_path)
    args = build_parser().parse_args(
        ["train", str(demo_data), "--out", "out.html", "--report", path]
    )
    with pytest.raises(PumpwatchError, match=cause):
        args.run(args)
    assert not list(tmp_path.iterdir())


def test_classes_that_cannot_be_told_apart_get_a_caution(demo_data, tmp_path):
    healthy = [e for e in find_recordings([demo_data]) if e.label == "normal"]
    entries = [*healthy[:-1], replace(healthy[-1], label="ball")]
    page = report(tmp_path, load_table(entries, Facts(), PUMP.machine)).read_text(encoding="utf-8")
    assert re.search("banner alarm.*Not to be relied on.*Check the labels", page, re.DOTALL)
