"""Text laid out as serial monitors, scopes, analysers and phone apps lay it out."""

import gzip
import json

import numpy as np
import pytest
import scipy.io

from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.reader import read_channels

RATE = 1_000
X, Y = np.random.default_rng(0).normal(0, 0.5, (2, 1_200)).round(3)


def lines(row):
    return [
        row.format(i=i, t=i / RATE, at=f"09:59:{58 + i // 25 * 0.025:06.3f}", x=x, y=y)
        for i, (x, y) in enumerate(zip(X, Y, strict=True))
    ]


@pytest.fixture
def write(tmp_path):
    def save(*rows, end="\r\n"):
        (tmp_path / "log.txt").write_text("\r\n".join(rows) + end, newline="")
        return tmp_path / "log.txt"

    return save


@pytest.fixture
def check(tmp_path, load):
    """That a file's vibration channels have these names, and begin with X at 1,000 Hz."""
    np.save(tmp_path / "x.npy", X)
    expected = load(tmp_path / "x.npy", rate_hz=RATE)[1]

    def same(path, names, unit=None, **told):
        recordings = read_channels(path, Facts(channel="all", **told))
        assert [recording.channel for recording in recordings] == names
        assert (recordings[0].rate_hz, recordings[0].unit) == (RATE, unit)
        samples = np.concatenate([window.samples for window in recordings[0].windows()])
        np.testing.assert_allclose(samples, expected, atol=1e-5)

    return same


@pytest.mark.parametrize(
    ("header", "row", "names"),
    [
        ("", "{at} -> {x},{y}", ["0", "1"]),
        ("", "{at} -> {x}", ["0"]),
        ("", "{at} -> {x}\t{y}", ["0", "1"]),
        ("", "{at} -> {x} {y}", ["0", "1"]),
        ("", "{at} > {x}; {y}", ["0", "1"]),
        ("", "{at} {x},{y}", ["0", "1"]),
        ("", "{at}: {x},{y}", ["0", "1"]),
        ("", "2024-03-01 {at}\t{x},{y}", ["0", "1"]),
        (";Headers, millis,ax,ay", "{i},{x},{y}", ["ax", "ay"]),
        ("ms,ax,ay", "{i},{x},{y}", ["ax", "ay"]),
        ("", "[2024-03-01 {at}] {x},{y}", ["0", "1"]),
        ("", "{at} -> {x},{y}\r\n{at} -> ", ["0", "1"]),
        ("09:59:57.000 -> Sensor found!\r\n09:59:57.100 -> ax,ay", "{at} -> {x},{y}", ["ax", "ay"]),
        ("09:59:57.990 -> 12", "{at} -> {x},{y}", ["0", "1"]),
        ("", "{at} -> X:{x},Y:{y}", ["X", "Y"]),
        ("", "[{at}] X = {x} | Y = {y}", ["X", "Y"]),
        ("ms,ax,ay", "{i},{x},{y};", ["ax", "ay"]),
        ("time (s),note,ax", "{t},state: ok,{x}", ["ax"]),
        ("id,time (s),ax", "row{i},{t},{x}", ["ax"]),
        ("millis,ax,ay", "{i},{x},{y}", ["ax", "ay"]),
        ("", "ms:{i},a1:{x},a2:{y}", ["a1", "a2"]),
        ("", '{{"time_ms": {i}, "x": {x}, "y": {y}}}', ["x", "y"]),
    ],
)
def test_stamped_rows(header, row, names, write, check):
    check(write(header, *lines(row)), names)


@pytest.mark.parametrize(
    ("row", "names", "unit"),
    [
        ("X:{x},Y:{y}", ["X", "Y"], None),
        ("X:{x} Y:{y}", ["X", "Y"], None),
        ("X: {x}\tY: {y}\t", ["X", "Y"], None),
        (">z:{x}", ["z"], None),
        ("X: {x}  Y: {y}  g", ["X (g)", "Y (g)"], "g"),
        ("x={x}g y={y}g T=21.5 °C", ["x (g)", "y (g)"], "g"),
        ("Sensor 1: {x}, Sensor 2: {y}", ["Sensor 1", "Sensor 2"], None),
        ("Accel X: {x}, Y: {y} Gyro X: {y}, Y: {x}", ["Accel X", "Accel Y"], None),
        ("AcX = {x} | AcY = {y} | Tmp = 21.5 | GyX = {y}", ["AcX", "AcY"], None),
        ("ax={x} G, ay={y} G, mag x={y} mG", ["ax (G)", "ay (G)"], "g"),
        ("a/g:\t{x}\t{y}", ["a/g:0", "a/g:1"], None),
        ("{i} -> {x},{y}", ["0", "1"], None),
        ("ACC {x},{y}", ["0", "1"], None),
        ("I ({i}) imu: {x}, {y}", ["imu:0", "imu:1"], None),
        ("({x}, {y})", ["0", "1"], None),
        ("[{x}, {y}]", ["0", "1"], None),
        ("<{x},{y}>", ["0", "1"], None),
        ("${x},{y}", ["0", "1"], None),
        (r"b'{x},{y}\r\n'", ["0", "1"], None),
        ("{i}\t{x},{y}", ["0", "1"], None),
        ("{i} {x},{y}", ["0", "1"], None),
        ("{x}, {y}\t{y}", ["0", "1", "2"], None),
        ("{i} X:{x} Y:{y}", ["X", "Y"], None),
    ],
)
def test_labelled_rows(row, names, unit, write, check):
    check(write(*lines(row)), names, unit, rate_hz=RATE)


def test_labelled_rows_with_decimal_commas(write, check):
    rows = (row.replace(".", ",") for row in lines("X:{x};Y:{y}"))
    check(write("Start", *rows), ["X", "Y"], rate_hz=RATE)


def test_rows_of_several_kinds_are_not_interleaved(write, refusal):
    assert "several kinds" in refusal(write(*lines("Accel: {x}\r\nGyro: {y}")), rate_hz=RATE)


@pytest.mark.parametrize("row", ["X:nan,Y:0.1", "X:0.1,Y", "GX:0.1,GY:0.2", "Restarting"])
def test_a_spoilt_labelled_row_is_named(row, write, refusal):
    rows = lines("X:{x},Y:{y}")
    assert refusal(write(*rows[:99], row, *rows[99:]), channel="X").startswith("line 100 (")


@pytest.mark.parametrize("row", ["{t},{y:.3e},{x:.3e}", "{at} -> Y:{y:.3f},X:{x:.3f}", "{x:.3e}"])
def test_a_last_row_cut_anywhere_is_left_out(row, write, load):
    *rows, last = lines(row)[:1_000]
    told = {"rate_hz": RATE, "channel": "1" if "y" in row else None}
    for length in range(1, len(last) + 1):
        recording, _ = load(write(*rows, last[:length], end=""), **told)
        assert recording.window_count == 1 + (length == len(last)), last[:length]


SETTINGS = "Model,X1\nHorizontal Units,S\nSample Interval,0.001\nRecord Length,1200\n"


@pytest.mark.parametrize(
    ("header", "row", "names"),
    [
        (
            "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-0.6,1.0e-03",
            "{i},{x},{y},",
            ["CH1", "CH2"],
        ),
        ("X,CH1,Start,Increment\nSequence,VOLT,-6.000000e-01,1.000000e-03", "{i},{x}", ["CH1"]),
        ("X(CH1),CH1,X(CH2),CH2\nSecond,Volt,Second,Volt", "{t},{x},{t},{y}", ["CH1", "CH2"]),
        ("CH1V,t0 =-6.000000e-01, tInc = 1.000000e-03,", "{x},,", ["CH1V"]),
        ("CH1V,CH2V,t0 =-6.0e-01, tInc = 1.0e-03,", "{x},{y},,", ["CH1V", "CH2V"]),
        (
            "Sample Interval,CH1:0.0010\nHorizontal Units,us\nModel,S1\nSource,CH1\nSecond,Volt",
            "{t},{x}",
            ["CH1"],
        ),
        ("Time(s),CH1V", "{t},{x}", ["CH1V"]),
        ("x-axis,1,2\nsecond,Volt,Volt", "{t:+E},{x:+E},{y:+E}", ["1", "2"]),
        (SETTINGS + "Vertical Units,V,V\n,\nLabel,,\nTIME,CH1,CH2", "{t},{x},{y}", ["CH1", "CH2"]),
        (SETTINGS + "Vertical Units,V\nLabel,\nCH1", "{x}", ["CH1"]),
        (
            "Vertical Units,V,,Vertical Units,V\nTIME,CH1,,TIME,CH2",
            "{t},{x},,{t},{y}",
            ["CH1", "CH2"],
        ),
        (
            "Sample Interval,CH1:0.0010\nVertical Units,CH1:V\nSource,CH1\nSecond,Value",
            "{t},{x}",
            ["CH1"],
        ),
        ("Sample Rate,1000.0\nSecond,Volt", "{t},{x},", ["0"]),
        ("Time;Channel A;Channel B\n(ms);(V);(mV)\n", "{i};{x};{y}", ["Channel A", "Channel B"]),
    ],
)
def test_scopes(header, row, names, write, check):
    check(write(header, *lines(row)), names, "V")


@pytest.mark.parametrize("quote", ["", '"'])
def test_settings_beside_the_first_samples(quote, write, check, refusal):
    settings = ["Record Length,1200,Points", "Sample Interval,1e-3,s", ",,", "Source,CH2,"]
    settings += ["Vertical Units,Volts,", "Vertical Scale,0.5,", "Horizontal Units,s,"]
    settings = [quote + setting.replace(",", quote + ",", 1) for setting in settings]
    rows = [(settings[i:] or [",,"])[0] + row for i, row in enumerate(lines(",  {t},  {x},"))]
    check(write(*rows), ["CH2"], "V")
    assert "spectrum" in refusal(write(*(row.replace(",s,,", ",Hz,,") for row in rows)))


def test_each_channel_has_its_settings_beside_it(write, check):
    settings = ["Sample Interval,1e-3,", "Source,CH?,", "Vertical Units,V,"]
    rows = []
    for index, (one, two) in enumerate(zip(lines("{t},{x}"), lines("{t},{y}"), strict=True)):
        setting = (settings[index:] or [",,"])[0]
        rows.append(f"{setting.replace('?', '1')},{one},{setting.replace('?', '2')},{two}")
    check(write(*rows), ["CH1", "CH2"], "V")


def test_a_scope_s_matlab_v4_file(tmp_path, check):
    content = {"A": X[:, None], "Tstart": -0.1, "Tinterval": 1 / RATE, "Length": len(X)}
    scipy.io.savemat(tmp_path / "scope.mat", content, format="4")
    check(tmp_path / "scope.mat", ["A"])


def test_a_legend_has_no_entry_for_time(write, check):
    header = "Legend\tTacho\tDE\nVolts/Unit\t1\t1\nTime (seconds) and Data Channels"
    check(write(header, *lines("{t}\t{y}\t{x}")), ["DE"])


@pytest.mark.parametrize("gap", ["\t", ","])
def test_names_in_a_legend(gap, write, check):
    header = "Title:|run 7\nFrequency Limit|400\n\nChannels:\nLegend|DE|NDE\nOn/Off|ON|ON\n"
    text = [header + "Volts/Unit|1|0.1\n\nData||", *lines("{x}|{y}|")]
    check(write(*(line.replace("|", gap) for line in text)), ["DE", "NDE"], rate_hz=RATE)


@pytest.mark.parametrize("header", ["time,seconds_elapsed,z", "stamp,uptime,z"])
def test_of_two_time_columns_one_with_a_unit_counts(header, write, refusal):
    rows = (f"{17 * 10**17 + i * 10_020_040},{i / 99.8},{x}" for i, x in enumerate(X))
    assert "99.8 Hz is outside" in refusal(write(header, *rows))


def test_a_slow_logger_is_not_offered_a_thousand_times_its_rate(write, refusal):
    message = refusal(write("time,z", *(f"{i / 99.8},{x}" for i, x in enumerate(X))))
    assert "in seconds, 99.8 Hz is too slow" in message
    assert "99800" not in message


def test_a_packet_counter_wraps(write, check, refusal):
    rows = [f"{i % 256},{x}" for i, x in enumerate(X)]
    check(write("n,z", *rows), ["z"], rate_hz=RATE)
    assert refusal(write("n,z", *rows[:700], *rows[703:])).startswith("line 702 (")


def test_a_microsecond_counter_wraps(write, check, refusal):
    rows = [f"{(i - 600) * 1_000 % 2**32},{x}" for i, x in enumerate(X)]
    check(write("micros,z", *rows), ["z"])
    assert refusal(write("micros,z", *rows[:600], *rows[603:])).startswith("line 602 (")


def test_milliseconds_of_a_slow_logger_are_not_offered_as_microseconds(write, refusal):
    message = refusal(write("timestamp,accX", *(f"{16 * i},{x}" for i, x in enumerate(X))))
    assert "in milliseconds, 62.5 Hz is too slow" in message
    assert "62500" not in message


@pytest.mark.parametrize("start", ["345,0.1", "\0\2\5\r\nx,y"])
def test_a_monitor_opened_within_a_number_or_on_noise(start, write, check):
    names = ["x", "y"] if "x" in start else ["0", "1"]
    check(write(start, *lines("{x},{y}")), names, rate_hz=RATE)


def test_a_unit_at_the_end_of_a_row_keeps_the_last_value(write, check):
    check(write("x,y,z", *lines("{x},{y},{y} g")), ["x", "y", "z (g)"], rate_hz=RATE)


def test_a_sketch_announces_what_it_prints(write, check, refusal):
    rows = ["X\tY", *lines("{x}\t{y}")]
    acceleration, rotation = "Acceleration in G's", "Gyroscope in degrees/second"
    check(write(acceleration, *rows), ["X", "Y"], "g", rate_hz=RATE)
    check(write(rotation, acceleration, *rows), ["X", "Y"], rate_hz=RATE)
    assert "gyroscope" in refusal(write(rotation, *rows), rate_hz=RATE, channel="X")


def test_a_chip_s_data_rate_is_not_the_rate_of_a_sketch_s_rows(write, check, refusal):
    path = write("Data Rate:    3200  Hz", *lines("X: {x}  Y: {y}"))
    assert "rate is unknown" in refusal(path, channel="X")
    check(path, ["X", "Y"], rate_hz=RATE)


@pytest.mark.parametrize(
    "name", ["Gyroscope (1).csv", "Gyroscope.csv.gz", "pump3_gyro.csv", "sensorlog_angvel_1.csv"]
)
def test_a_copy_of_an_app_s_gyroscope_file(name, tmp_path, refusal):
    content = "\n".join(["seconds_elapsed,z", *lines("{t},{x}")]).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert "gyroscope" in refusal(tmp_path / name)


def test_a_gyroscope_file_is_known_by_its_name_in_any_format(tmp_path, refusal):
    np.save(tmp_path / "Gyroscope.npy", X)
    assert "gyroscope" in refusal(tmp_path / "Gyroscope.npy", rate_hz=RATE)


@pytest.mark.parametrize(
    ("above", "row", "message"),
    [
        ("Sensor: LSM6DSO Gyroscope\nz", "{x}", "gyroscope"),
        ("# Gyroscope data", "{x}", "gyroscope"),
        ("time (s),wz", "{t},{x}", "gyroscope"),
        ("time (s),sensor,z", "{t},GYR,{x}", "gyroscope"),
        ("sensor,z", "ACC,{x}\nGYR,{y}", "several kinds"),
    ],
)
def test_a_gyroscope_file_is_known_by_its_content(above, row, message, write, refusal):
    assert message in refusal(write(above, *lines(row)), rate_hz=RATE)


@pytest.mark.parametrize(
    ("name", "above", "row"),
    [
        ("gyro_log.csv", "ax,gx", "{x},{y}"),
        ("gyro_log.csv", "x,gyro x", "{x},{y}"),
        ("gyro_log.csv", "Unit: g\nx", "{x}"),
        ("gyro_and_accel.csv", "x", "{x}"),
        ("log.csv", "Calculating gyro offsets\nx", "{x}"),
        ("log.csv", "Angular misalignment (g)", "{x}"),
    ],
)
def test_acceleration_is_read_though_a_gyroscope_is_mentioned(name, above, row, tmp_path, load):
    (tmp_path / name).write_text("\n".join([above, *lines(row)]))
    assert load(tmp_path / name, rate_hz=RATE)[0].window_count == 2


@pytest.mark.parametrize(
    ("heading", "channels"),
    [("accel (g),accel (g)", ["0", "1"]), ("normal,low flow", ["normal", "low flow"])],
)
def test_no_waveform_is_lost_from_all_channels_by_its_name(heading, channels, write):
    found = read_channels(write(heading, *lines("{x},{y}")), Facts(RATE, "all"))
    assert [recording.channel for recording in found] == channels


def test_an_app_s_json_mixes_its_sensors_and_quotes_its_numbers(write, check):
    records = [
        {"sensor": sensor, "time": str(17 * 10**17 + i * 10**6), "z": str(value)}
        for i, pair in enumerate(zip(Y, X, strict=True))
        for sensor, value in zip(("Gyroscope", "Accelerometer"), pair, strict=True)
    ]
    check(write(json.dumps([*records, {"sensor": "Metadata", "v": "2"}])), ["Accelerometer.z"])
