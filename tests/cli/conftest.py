import json
from dataclasses import dataclass

import pytest

from napari_nearsets.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a failed command."""
        assert self.status != 0
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def nearsets(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Outcome(main(list(map(str, arguments))), *capsys.readouterr())
