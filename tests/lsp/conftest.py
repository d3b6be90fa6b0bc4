import os

import pytest
from lsp.editing import Editor


@pytest.fixture(scope="session")
def shared_editor(tmp_path_factory):
    """Starting a server costs more than most tests do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANNOTATE_DEBUG", "1")
        editor = Editor(tmp_path_factory.getbasetemp())
    yield editor
    assert editor.quit() == (0, "")


@pytest.fixture
def editor(shared_editor, tmp_path, monkeypatch):
    """In a new git work tree, which is the current folder and has an awkward name."""
    editor = shared_editor
    editor.root = tmp_path / "my prøject;#1"
    (editor.root / ".git").mkdir(parents=True)
    monkeypatch.chdir(editor.root)
    editor.messages.clear()
    yield editor
    for uri in list(editor.texts):
        editor.close(uri)
    editor.configure()


@pytest.fixture
def start(tmp_path):
    """Starts a server for this test alone."""
    started = []

    def start(**options):
        started.append(Editor(os.path.realpath(tmp_path), **options))
        return started[-1]

    yield start
    for editor in started:
        assert editor.quit() == (0, "")
