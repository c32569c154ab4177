"""The editor that the user has chosen for git."""

from gzhooks.git.commit import edit_message


def test_a_message_saved_in_any_encoding_comes_back_as_valid_text(repo, monkeypatch):
    saved = repo.write(".git/saved", b"\xef\xbb\xbfCaf\xe9\r\n\r\nWhy\r\n")
    monkeypatch.setenv("GIT_EDITOR", f"cp {saved}")

    assert edit_message(str(repo.root), "Before") == "Caf\\xe9\n\nWhy"
