"""Whole-process time and peak memory of the commands: ``python -m benchmarks.commands``."""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tyro

from jaxgear.methods import DEFAULT_METHOD

RATE = 48_000
SOURCE_RPM, TARGET_RPM = 1200, 1800
PIECE_S = 12
REPEATS = 5


def measure(words, cache, output=os.devnull):
    """Run one command, and give its seconds and its peak resident memory in MB."""
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    command = [sys.executable, "-m", "jaxgear", *map(str, words)]
    with Path(output).open("w") as out:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def typical(words, cache):
    """The median of several runs, after one that fills the compilation cache."""
    runs = [measure(words, cache) for _ in range(REPEATS + 1)][1:]
    return tuple(map(statistics.median, zip(*runs, strict=True)))


def row(name, seconds, megabytes, note=""):
    print(f"| {name} | {seconds:.2f} | {megabytes:.0f} | {note} |", flush=True)


def write_simulated(folder, hours):
    """Write a folder tree to fit, a 4 s file, and long files that repeat one piece."""
    import soundfile

    from jaxgear.data.simulator import WT, ToothFault, Wear, simulate

    def samples(rpm, fault, seconds, seed):
        signal = simulate(WT, rpm, fault, seconds=seconds, seed=seed).load().signal[0]
        return signal / abs(signal).max() / 2

    faults = {"healthy": None, "broken": ToothFault("sun", 0.5), "worn": Wear(0.5)}
    for condition, rpm in (("source", SOURCE_RPM), ("target", TARGET_RPM)):
        for seed, (label, fault) in enumerate(faults.items(), rpm):
            (place := folder / "tree" / condition / label).mkdir(parents=True)
            soundfile.write(place / "a.wav", samples(rpm, fault, 8, seed), RATE)
    piece = samples(TARGET_RPM, faults["broken"], PIECE_S, 0)
    soundfile.write(folder / "short.wav", piece[: 4 * RATE], RATE)
    piece = (piece * 32767).astype("int16")
    for length in hours:
        with soundfile.SoundFile(folder / f"{length}.wav", "w", RATE, 1, format="RF64") as file:
            for _ in range(round(length * 3600 / PIECE_S)):
                file.write(piece)


def covered_seconds(json_file):
    """Add up the windows in a diagnosis, which has one on each line."""
    with json_file.open() as lines:
        windows = (json.JSONDecoder().raw_decode(line, 2)[0] for line in lines if line[0] == " ")
        return sum(window["end_s"] - window["start_s"] for window in windows)


def time_simulated(folder, method, hours):
    # A child's peak memory starts from its parent's, so this process imports nothing large.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write_simulated, (folder, hours))
    cache, run = folder / "cache", folder / "run"
    speeds = ("--rpm", f"source={SOURCE_RPM}", "--rpm", f"target={TARGET_RPM}")
    fit = ("fit", folder / "tree", "--target", "target", *speeds, *method, "--out", run)
    row("`fit`, 6 simulated files of 8 s", *measure(fit, cache), "nothing compiled yet")
    diagnose = ("diagnose", run, "--json", "--rpm", TARGET_RPM)
    short = (*diagnose, folder / "short.wav")
    row("`diagnose`, 4 s WAV", *measure(short, folder / "empty"), "nothing compiled yet")
    row("`diagnose`, 4 s WAV", *typical(short, cache))
    for length in hours:
        output = folder / "diagnosis.json"
        seconds, megabytes = measure((*diagnose, folder / f"{length}.wav"), cache, output)
        covered = covered_seconds(output) / (length * 3600)
        note = f"{length * 3600 / seconds:.0f}x real time; windows cover {covered:.2%}"
        row(f"`diagnose`, {length:g} h WAV", seconds, megabytes, note)


def time_phm2009(folder, method, data):
    rows = ["path,condition,label"]
    for speed in ("30hz", "45hz"):
        for file in sorted(data.resolve().glob(f"helical ?/*_{speed}_High_1.zip")):
            rows.append(f'"{file}",{speed},{file.parent.name}')
    if len(rows) == 1:
        raise SystemExit(f"{data} holds no 'helical N' folders of zip files.")
    manifest, cache, run = folder / "phm.csv", folder / "phm-cache", folder / "phm-run"
    manifest.write_text("\n".join(rows), encoding="utf-8")
    rate = ("--sample-rate", "200000/3")
    columns = ("--channels", 0, 1, "--tacho", 2, "--pulses-per-rev", 10)
    fit = ("fit", manifest, "--target", "45hz", *rate, *columns, *method, "--out", run)
    row("`fit`, PHM 2009 30 to 45 Hz", *measure(fit, cache), "nothing compiled yet")
    diagnose = ("diagnose", run, next(data.glob("helical 2/*_45hz_High_2.zip")), "--json", *rate)
    name = "`diagnose`, 4 s PHM 2009 zip"
    row(name, *measure(diagnose, folder / "phm-empty"), "nothing compiled yet")
    row(name, *typical(diagnose, cache))


def main(
    data: Path | None = None,
    hours: tuple[float, ...] = (1, 10),
    method: str = DEFAULT_METHOD,
    settings: tuple[str, ...] = (),
    scratch: Path | None = None,
):
    """Time the commands as whole processes, and print a Markdown table.

    Args:
        data: The PHM 2009 folder, to time its files too.
        hours: The lengths of the simulated 48 kHz recordings. Each hour takes 346 MB of disk.
        method: The method to fit.
        settings: Its settings, as name=value.
        scratch: Where to write the files, which are removed afterwards.
    """
    choice = ("--method", method, *(word for item in settings for word in ("--set", item)))
    print(f"{method}, {os.cpu_count()} cores\n\n| | s | peak MB | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        row("`--help`", *typical(["--help"], folder / "cache"))
        if data:
            time_phm2009(folder, choice, data)
        time_simulated(folder, choice, hours)


if __name__ == "__main__":
    tyro.cli(main)
