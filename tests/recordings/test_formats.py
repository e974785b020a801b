"""Files written by each format's own library read back as the values that went in."""

import bz2
import gzip
import json
import lzma
import os
import pickle
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings import limits
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.reader import read_channels, read_recording
from tests.recordings.savers import RATE, SAVERS, save_lvm, save_sheets, save_uff, times


@pytest.fixture
def path(tmp_path):
    return tmp_path / "RUN.DAT"


@pytest.fixture(scope="module")
def saved(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("formats")
    for name, save in SAVERS.items():
        save(folder / f"{name}.dat", values)
    return lambda name: folder / f"{name}.dat"


@pytest.mark.parametrize("name", SAVERS)
def test_values_rate_and_unit_come_from_the_file(name, saved, reads_clean):
    reads_clean(saved(name))


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_name_with_a_latin_1_byte(name, saved, tmp_path, reads_clean):
    path = tmp_path / os.fsdecode(b"Geh\xe4use.dat")
    path.write_bytes(saved(name).read_bytes())
    reads_clean(path)


@pytest.mark.parametrize(
    ("container", "endian"), [("WAV", "FILE"), ("WAV", "BIG"), ("RF64", "FILE"), ("FLAC", "FILE")]
)
def test_any_kind_of_wav_cut_short(container, endian, values, path, refusal):
    soundfile.write(path, values / 4, RATE, "PCM_16", endian, container)
    path.write_bytes(path.read_bytes()[:-100])
    assert "again" in refusal(path)


def test_a_streamed_wav_declares_no_length(saved, path, reads_clean):
    content = saved("wav").read_bytes()
    at = content.index(b"data") + 4
    path.write_bytes(content[:at] + b"\xff" * 4 + content[at + 4 :])
    reads_clean(path)


@pytest.mark.parametrize("name", SAVERS)
def test_values_that_are_not_finite(name, values, path, refusal):
    bad = np.inf if name == "uff" else np.nan  # pyuff writes NaN as zero
    SAVERS[name](path, np.r_[values[:100], bad, values[:100]])
    assert "the value is" in refusal(path)


@pytest.mark.parametrize("name", SAVERS)
def test_less_than_a_window(name, values, path, refusal):
    SAVERS[name](path, values[:300])
    assert "too short: 300 samples" in refusal(path)


@pytest.mark.parametrize("name", sorted(set(SAVERS) - {"csv", "lvm"}))
def test_a_file_cut_short_is_refused(name, saved, path, refusal):
    content = saved(name).read_bytes()
    path.write_bytes(content[: len(content) * 9 // 10])
    assert "again" in refusal(path)


@pytest.mark.parametrize("name", SAVERS)
@settings(max_examples=25)
@given(
    edits=st.lists(
        st.tuples(st.integers(-300, 700), st.binary(min_size=1, max_size=4)), max_size=3
    ),
    keep=st.none() | st.integers(0, 3_000),
)
def test_a_garbled_file_loads_or_gets_one_line(name, edits, keep, saved):
    content = bytearray(saved(name).read_bytes())
    for offset, garbage in edits:
        content[offset : offset + len(garbage)] = garbage
    path = saved("garbled")
    path.write_bytes(content[:keep])
    try:
        outcome = [window.samples for window in read_recording(path).windows()]
    except PumpwatchError as error:
        outcome = str(error)
    assert outcome.isprintable() if isinstance(outcome, str) else np.isfinite(outcome).all()


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_wav_of_any_depth_with_channels(container, subtype, values, path, load, refusal):
    soundfile.write(path, np.c_[values * 0, values / 4], RATE, subtype, format=container)
    assert "2 channels" in refusal(path)
    step = 1 / 128 if subtype == "PCM_U8" else 1 / 32_768
    np.testing.assert_allclose(load(path, channel="1")[1], values[:RATE] / 4, atol=step)


def test_integer_wav_has_no_scale_until_one_is_given(values, path, load, refusal):
    scipy.io.wavfile.write(path, RATE, (values / 4 * 32_768).round().astype(np.int16))
    assert read_recording(path, remembered=Facts(unit="g")).unit is None
    assert "no physical scale" in refusal(path, unit="g")
    recording, samples = load(path, unit="4 g")
    np.testing.assert_allclose(samples, values[:RATE], atol=1e-4)
    assert read_recording(path, remembered=recording.facts).unit == "g"


def test_compressed_wav(values, path, refusal):
    soundfile.write(path, values / 4, RATE, "ULAW", format="WAV")
    assert "compressed" in refusal(path)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_captures_open_elsewhere(values, saved):
    rate_hz, samples = scipy.io.wavfile.read(saved("wav"))
    assert rate_hz == RATE
    assert (samples == values.astype(np.float32)).all()


@pytest.mark.parametrize(
    "arrange",
    [
        lambda t, x: np.c_[t, x],
        lambda t, x: np.c_[x, t].T,
        lambda t, x: np.array([t, x], ">f4"),
        lambda t, x: np.c_[np.arange(len(x)), t, x][None],
        lambda t, x: np.rec.fromarrays([(t * 1e9).astype("m8[ns]") + np.datetime64("2024"), x]),
    ],
)
def test_a_time_column_in_an_array_gives_the_rate(arrange, values, tmp_path, reads_clean):
    np.save(tmp_path / "a.npy", arrange(times(values), values))
    reads_clean(tmp_path / "a.npy", None)


def test_a_complex_array_is_a_spectrum(values, tmp_path, refusal):
    np.save(tmp_path / "a.npy", np.fft.fft(values))
    assert "spectrum" in refusal(tmp_path / "a.npy", rate_hz=RATE)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_is_ever_loaded(values, tmp_path, refusal, reads_clean):
    payload = np.array([Touch(tmp_path / "ran")])
    np.save(tmp_path / "a.npy", payload)
    np.savez(tmp_path / "a.npz", x=payload)
    assert "pickled" in refusal(tmp_path / "a.npy")
    assert "pickled" in refusal(tmp_path / "a.npz")
    save_lvm(tmp_path / "a.lvm", values)
    (tmp_path / "a.lvm.pkl").write_bytes(pickle.dumps(payload))
    reads_clean(tmp_path / "a.lvm")
    assert "no format" in refusal(tmp_path / "a.lvm.pkl")
    assert not (tmp_path / "ran").exists()


def test_each_matlab_struct_has_its_own_rate(values, path, load, reads_clean):
    runs = np.array([(values, RATE), (values[:7_000], 12_000)], [("x", "O"), ("fs", "O")])
    scipy.io.savemat(path, {"runs": runs})
    reads_clean(path, None, channel="runs(1).x")
    assert load(path, channel="1")[0].rate_hz == 12_000


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("09000000 00450100", "63000000 00450100"),  # the samples' type
        ("08000000 06000000", "08000000 06080000"),  # complex, but no imaginary part
        ("05000000 08000000 01000000", "05000000 08000000 ffffff0f"),  # the struct's rows
    ],
)
def test_matlab_tags_that_would_crash_scipy(good, bad, saved, path, refusal):
    path.write_bytes(saved("mat5").read_bytes().replace(bytes.fromhex(good), bytes.fromhex(bad), 1))
    assert "damaged" in refusal(path)


def test_a_matlab_time_vector_is_not_a_channel(values, path, reads_clean):
    scipy.io.savemat(path, {"t": times(values), "X097_DE_time": values, "X097_FE_time": -values})
    reads_clean(path, None, channel="DE")


def test_hdf5_reads_no_other_file(values, path, tmp_path, refusal):
    values.tofile(tmp_path / "other")
    with h5py.File(path, "w") as file:
        file.create_dataset("x", values.shape, "f8", external=[(tmp_path / "other", 0, 83_200)])
    assert "other files" in refusal(path, rate_hz=RATE)


def test_tdms_with_a_time_channel(values, path, reads_clean):
    stamps = np.datetime64("2024-01-01") + (times(values) * 1e6).astype("m8[us]")
    with TdmsWriter(str(path)) as writer:
        writer.write_segment([ChannelObject("P", "At", stamps), ChannelObject("P", "DE", values)])
    reads_clean(path, None)


def test_uff_as_text_beside_a_spectrum(values, path, reads_clean):
    save_uff(path, values[:400], binary=0, func_type=9)
    save_uff(path, values, binary=0, abscissa_spacing=0)
    reads_clean(path)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("tdms", {"wf_xunit_string": "Hz"}, "spectrum"),
        ("tdms", {"wf_increment": 1.0}, "Pass --rate"),
        ("uff", {"ordinate_spec_data_type": 11, "ordinate_axis_units_lab": "NONE"}, "velocity"),
        ("lvm", {"dimension": "Frequency"}, "spectrum"),
        ("lvm", {"pause_s": 0.001}, "sample 4,001: there is a gap"),
    ],
)
def test_what_the_header_rules_out(name, options, cause, values, path, refusal):
    SAVERS[name](path, values, **options)
    assert cause in refusal(path)


def test_lvm_with_commas(values, path, reads_clean):
    save_lvm(path, values, separator=",")
    reads_clean(path)


def test_lvm_with_decimal_commas(saved, path, reads_clean):
    path.write_text(saved("lvm").read_text().replace(".", ","))
    reads_clean(path)


def test_workbook_with_timestamps_and_two_sheets(values, path, load, refusal):
    rows = [
        (datetime(2024, 1, 1) + timedelta(milliseconds=i), x) for i, x in enumerate(values[:600])
    ]
    save_sheets(path, Monday=[("When", "DE"), *rows], Friday=[("When", "DE"), *rows])
    assert "0 'Monday/DE', 1 'Friday/DE'" in refusal(path)
    assert load(path, channel="friday")[0].rate_hz == 1_000


def test_a_sheet_of_samples_that_cannot_be_read_is_not_passed_over(values, path, load, refusal):
    good, notes = [["g"], *zip(values[:600])], [["A note"]] * 60
    mixed = [[f"{x:.4f}".replace(".", "," if x > 0 else ".")] for x in values[:600]]
    save_sheets(path, DE=mixed, NDE=good)
    assert refusal(path, rate_hz=1_000).startswith("'DE': numbers such as")
    save_sheets(path, Notes=notes, NDE=good)
    assert load(path, rate_hz=1_000)[0].window_count == 1


def test_a_bad_cell_is_named_by_its_row(values, path, refusal):
    save_sheets(path, Data=[[], [], ["g"], *zip(values[:99]), ["#N/A"], *zip(values[:99])])
    assert refusal(path).startswith("line 103 (")


def test_one_far_cell_is_refused_before_it_takes_memory(path, refusal):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["Z1000000"] = 1
    workbook.save(path)
    assert "more than 6,000,000 cells" in refusal(path)


@pytest.mark.parametrize("member", ["x.npy", "xl/workbook.xml", "run.csv"])
def test_archives_are_refused_by_their_unpacked_size(member, path, refusal):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "")
        archive.getinfo(member).file_size = 400_000_000
    assert "limit of 300 MB" in refusal(path)


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_a_compressed_file_within_its_limit(packer, saved, path, reads_clean, refusal, monkeypatch):
    path.write_bytes(packer.compress(saved("mat73").read_bytes()))
    reads_clean(path)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    assert "over the limit" in refusal(path)


def test_an_archive_within_an_archive(saved, path, refusal):
    path.write_bytes(gzip.compress(saved("zip").read_bytes()))
    assert "Unpack it" in refusal(path)


def test_an_app_s_zip_has_a_file_for_each_sensor(values, path, tmp_path, reads_clean, refusal):
    rows = (f"{17 * 10**17 + round(i * 1e9 / RATE)},{i / RATE},{x},0" for i, x in enumerate(values))
    text = "\n".join(["time,seconds_elapsed,z,y", *rows])
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("Gravity", "Gyroscope", "Accelerometer", "Magnetometer", "Orientation"):
            archive.writestr(f"{name}.csv", text)
        archive.writestr("Annotation.csv", "")
    reads_clean(path, None, channel="z")
    found = [recording.channel for recording in read_channels(path, Facts(channel="all"))]
    assert found == ["Accelerometer/z", "Accelerometer/y"]
    assert "gyroscope" in refusal(path, channel="Gyroscope/z")
    (tmp_path / "Gyroscope.csv").write_text(text)
    assert "gyroscope" in refusal(tmp_path / "Gyroscope.csv", channel="z", unit="m/s2")


def test_a_damaged_recording_in_a_zip_is_not_passed_over(saved, path, refusal):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("photo.jpg", bytes(range(256)) * 999)
        archive.writestr("monday.wav", saved("wav").read_bytes())
        archive.writestr("friday.wav", saved("wav").read_bytes()[:-999])
    assert refusal(path).startswith("'friday.wav': it is cut short")


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: {"sample_rate": RATE, "unit": "g", "tags": ["a"], "gps": None, "z": x},
        lambda x: [{"t": i / RATE, "site": "A", "z_g": value} for i, value in enumerate(x)],
        lambda x: {"fs": RATE, "channels": [{"name": "z", "unit": "g", "values": x}]},
        lambda x: {
            "interval_ms": 1e3 / RATE,
            "sensors": [{"name": "z", "units": "g"}],
            "values": x,
        },
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_as_scripts_save_it(arrange, indent, values, path, reads_clean):
    path.write_text(json.dumps(arrange(values.tolist()), indent=indent))
    reads_clean(path, channel="z")


def test_a_tdms_file_that_was_never_closed(saved, path, load, values):
    content = saved("tdms").read_bytes()
    at = content.rindex(b"TDSm") + 12
    path.write_bytes(content[:at] + b"\xff" * 8 + content[at + 8 : -99])
    np.testing.assert_allclose(load(path)[1], values[:RATE], atol=1e-6)


def test_a_tdms_scale_is_applied_or_refused(values, path, reads_clean, refusal):
    scale = {"NI_Scaling_Status": "unscaled", "NI_Scale[0]_Scale_Type": "Linear"}
    scale |= {"NI_Scale[0]_Linear_Slope": 0.5, "NI_Scale[0]_Linear_Y_Intercept": 0.0}
    SAVERS["tdms"](path, values * 2, **scale)
    reads_clean(path)
    SAVERS["tdms"](path, values * 2, **scale | {"NI_Scale[0]_Scale_Type": "Reciprocal"})
    assert "'Reciprocal') cannot be applied" in refusal(path)


def test_sizes_past_the_limits(path, refusal):
    np.save(path.with_suffix(".npy"), np.zeros((1_100, 1_100), "i1"))
    assert "more than 1,024 channels" in refusal(path.with_suffix(".npy"))
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (900_000_000,), "f8", chunks=True)
    assert "larger than the file" in refusal(path)
