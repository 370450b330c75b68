"""Kill, starve and race real processes that write to a project."""

import itertools
import multiprocessing
import os
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from skseed import Project
from tests.project.samples import TICKETS, teach

resource = pytest.importorskip("resource", reason="needs POSIX processes")
FORK = multiprocessing.get_context("fork")
IDS = TICKETS["id"].tolist()


def start(function, *arguments):
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


def status_of(process):
    process.join(60)
    process.kill()
    return process.exitcode


def is_sound():
    with closing(sqlite3.connect("p.skseed")) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def limit_files_to(size, *, fatal):
    """Make a write past `size` bytes fail as on a full disk, or end the process on the spot."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_kill_at_any_moment_loses_no_confirmed_answer(project):
    confirmed = FORK.RawValue("i", 0)

    def correct_forever():
        for turn in itertools.count(confirmed.value + 1):
            project.teach(IDS[:5], [str(turn)] * 5)
            confirmed.value = turn

    project.teach(IDS[:5], ["0"] * 5)
    for moment in range(40):
        before, process = confirmed.value, start(correct_forever)
        while confirmed.value == before and process.is_alive():
            time.sleep(0.001)
        time.sleep(moment / 8000)
        process.kill()
        assert status_of(process) == -signal.SIGKILL
        (label,) = set(Project("p.skseed").answers.values())
        assert int(label) - confirmed.value in (0, 1)
    assert is_sound()


@pytest.mark.parametrize("fatal", [False, True], ids=["full disk", "killed"])
def test_a_write_cut_off_at_any_byte_changes_nothing(seeded, fatal):
    def teach_within(size):
        limit_files_to(size, fatal=fatal)
        try:
            teach(seeded, *IDS[6:])
        except OSError as error:
            os._exit(3 if "Free some disk space" in str(error) else 1)

    before = seeded.answers
    for size in range(0, 10**6, 6000):
        if not (status := status_of(start(teach_within, size))):
            break
        assert status == (-signal.SIGXFSZ if fatal else 3)
        assert Project("p.skseed").answers == before
        assert is_sound()
    assert size > 50_000
    assert len(seeded.answers) == 60


@pytest.mark.parametrize("fatal", [False, True], ids=["full disk", "killed"])
def test_an_init_that_was_cut_off_can_be_run_again(new_project_file, folder, fatal):
    def create_within(size):
        limit_files_to(size, fatal=fatal)
        with pytest.raises(OSError, match="disk space"):
            Project.create("p.skseed", TICKETS)

    for size in 100, 20_000, 100_000:
        assert status_of(start(create_within, size)) == (-signal.SIGXFSZ if fatal else 0)
        assert fatal or not [*folder.iterdir()]
    with pytest.raises((ValueError, FileNotFoundError), match="skseed init"):
        Project("p.skseed")
    assert len(Project.create("p.skseed", TICKETS)) == 60


def test_on_a_full_disk_questions_still_come_and_an_export_keeps_the_old_file(seeded, folder):
    def work():
        limit_files_to(100, fatal=False)
        assert len(seeded.next_batch(30)) == 30
        with pytest.raises(OSError, match=r"out\.csv"):
            seeded.export("out.csv", overwrite=True)

    Path("out.csv").write_text("mine")
    assert status_of(start(work)) == 0
    assert Path("out.csv").read_text() == "mine"
    assert sorted(os.listdir()) == ["out.csv", "p.skseed"]


def test_programs_that_write_at_once_lose_nothing(project):
    def answer(ids):
        for id in ids:
            teach(project, id)

    processes = [start(answer, IDS[k::3]) for k in range(3)]
    while any(process.is_alive() for process in processes):
        project.prepare()
    assert [*map(status_of, processes)] == [0, 0, 0]
    assert sorted(project.answers) == IDS
    assert project.question() is None
    assert is_sound()


def test_of_two_inits_at_once_one_wins_whole(new_project_file, folder):
    saving = FORK.Barrier(2)

    def create(size):
        try:
            together = lambda stage, done: stage == "Saving" and saving.wait(30)  # noqa: E731
            Project.create("p.skseed", TICKETS[:size], progress=together)
        except FileExistsError:
            os._exit(3)

    processes = {size: start(create, size) for size in (30, 60)}
    sizes = {status_of(process): size for size, process in processes.items()}
    assert sizes.keys() == {0, 3}
    assert len(Project("p.skseed")) == sizes[0]


def test_a_lock_that_is_never_released_gives_a_message(project, monkeypatch):
    monkeypatch.setattr("skseed.project._store.WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect("p.skseed")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(TimeoutError, match="locked by another program"):
            teach(project, "000")
