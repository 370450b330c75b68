import shutil

import pytest

from skseed import Project
from tests.project.samples import TICKETS, teach


@pytest.fixture(scope="session")
def new_project_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "tickets.skseed"
    Project.create(path, TICKETS[["id", "text"]])
    return path


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def project(new_project_file, folder):
    """The project p.skseed in the working folder, with no labels."""
    return Project(shutil.copy(new_project_file, "p.skseed"))


@pytest.fixture
def seeded(project):
    """The same project, with two labels a class."""
    teach(project, "000", "001", "002", "003", "004", "005")
    return project
