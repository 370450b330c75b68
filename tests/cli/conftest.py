from typing import NamedTuple

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from skseed.cli import main
from tests.project.conftest import folder, new_project_file, project, seeded  # noqa: F401


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def skseed(capsys, monkeypatch, folder):  # noqa: F811
    """Run a command in this process. With `keys`, it is at a terminal where those are pressed."""

    def run(*arguments, keys=None):
        with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
            keyboard.send_text(keys or "")
            keyboard.close()
            monkeypatch.setattr("skseed.cli._commands._at_terminal", lambda: keys is not None)
            status = main([*map(str, arguments)])
        return Result(status, *capsys.readouterr())

    return run
