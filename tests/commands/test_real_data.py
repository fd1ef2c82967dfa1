"""The README's walk-through, with the real default method."""

import json

pytest_plugins = ["tests.rig"]


def test_phm2009_from_zip_files_to_report_and_export(real_data, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def file(case, speed, acquisition):
        name = f"helical {case}_{speed}_High_{acquisition}.zip"
        return real_data / "phm2009" / f"helical {case}" / name

    cases = range(1, 7)
    rows = [f"{file(n, speed, 1)},{speed},case {n}" for n in cases for speed in ("30hz", "45hz")]
    (tmp_path / "phm.csv").write_text("\n".join(["path,condition,label", *rows]))
    options = (
        "--source 30hz --target 45hz --out run --sample-rate 200000/3 --channels 0 1 --tacho 2 "
        "--pulses-per-rev 10"
    )
    assert command("fit", "phm.csv", "--healthy", "case 1", *options.split())[0] == 0
    files = [file(case, "45hz", 2) for case in cases]
    status, out, _ = command("diagnose", "run", *files, "--json", "--report", "report.html")
    assert status == 0
    assert [result["label"] for result in json.loads(out)] == [f"case {n}" for n in cases]
    assert "Fault found in 5 of 6" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert command("export", "run", "--out", "model.onnx")[0] == 0
