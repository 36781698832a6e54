"""What must ship in the package. `.ci/wheel` runs this against an install outside the checkout."""

import json
import os


def test_the_demo_an_example_a_docker_study_and_an_export_work_from_the_install(lab, server, image, monkeypatch):
    def ledger(*arguments):
        done = lab.installed(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    monkeypatch.setenv("HOME", str(lab.folder))
    monkeypatch.setenv("LEDGER_IMAGE", image)
    assert "corrected to" in ledger("demo")
    ledger("example", "improved")
    assert json.loads(ledger("run", "improved/study.toml", "--dry-run", "--json"))["runs"]
    ledger("init", "v1")
    with (lab.folder / "study.toml").open("a") as file:
        file.write("[writer]\ntasks = 1\n")
    assert json.loads(ledger("run", "study.toml", "--repeats", 1, "--yes", "--json"))["complete"]
    ledger("export", "greeter", "-o", "site")
    assert "verified" in ledger("verify", "site")


def test_the_shell_completes_commands_and_study_names(lab, monkeypatch):
    def completions(*words):
        for name, value in (
            ("_LEDGER_COMPLETE", "bash_complete"),
            ("COMP_WORDS", " ".join(words)),
            ("COMP_CWORD", len(words) - 1),
        ):
            monkeypatch.setitem(os.environ, name, str(value))
        return [line.partition(",")[2] for line in lab.installed().stdout.split()]

    lab.run()
    assert completions("ledger", "rep") == ["replay", "report"] and completions("ledger", "report", "tr") == ["trial"]
