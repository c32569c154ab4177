import pytest

from gzhooks.git.identity import current_actor

SESSION = {"CLAUDE_CODE_SESSION_ID": "s-1"}


@pytest.mark.parametrize(
    ("variables", "agent", "session"),
    [
        (SESSION, None, None),
        ({"CLAUDECODE": "1", "AI_AGENT": "other", **SESSION}, "claude-code", "s-1"),
        ({"AI_AGENT": "other"}, "other", None),
        ({"AI_AGENT": "other", **SESSION}, "other", "s-1"),
        ({"CLAUDECODE": "", "AI_AGENT": ""}, None, None),
    ],
)
def test_the_agent_comes_from_the_environment(
    repo, monkeypatch, variables, agent, session
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    actor = current_actor(str(repo.root))
    assert (actor.email, actor.agent, actor.session) == (
        "one@example.com",
        agent,
        session,
    )
