"""Two programs named `gz`, and two tools that set up one project."""

import sys

from gzhooks.agents import CLAUDE_LOCAL_SETTINGS, CLAUDE_SHARED_SETTINGS
from gzhooks.install.claude import FORMAT, HOOKS
from tests.gzkit.real import GzkitRepo
from tests.gzkit.rows import FIRST, LEDGER

# Our `gz`, whichever package's script has that name.
OUR_GZ = (
    sys.executable,
    "-c",
    "import sys; from gzhooks.cli.main import gz; sys.exit(gz())",
)


def test_our_gz_hands_commands_to_gzkit_unchanged(launched):
    launched.forget()
    for argv in (
        ("state", "--json"),
        ("--version",),
        ("state", "--repair", "--help"),
        ("obpi", "abort"),
    ):
        assert launched.run(*OUR_GZ, *argv, code=None) == launched.gzkit(
            *argv, code=None
        )
    assert launched.markers() == {}


def test_its_state_repair_also_rebuilds_the_markers(launched):
    for argv in (("state", "--repair", "--json"), ("--quiet", "state", "--repair")):
        launched.forget()
        assert launched.run(*OUR_GZ, *argv).out == launched.gzkit(*argv).out
        assert launched.gzkit_gate() == 0


def test_its_state_repair_fails_if_the_markers_cannot_be_rebuilt(planned):
    planned.write(".gzkit/pipeline-ledger.jsonl", "damage\n")
    assert (
        "gzhooks ledger repair" in planned.run(*OUR_GZ, "state", "--repair", code=1).err
    )


def test_our_hooks_survive_gzkits_init_and_sync(planned):
    for name, flags in (
        (CLAUDE_LOCAL_SETTINGS, ()),
        (CLAUDE_SHARED_SETTINGS, ("--shared",)),
    ):
        planned.gz("init", "--no-git-hooks", *flags)
        before = FORMAT.registered(FORMAT.parse(name, (planned / name).read_bytes()))
        assert len(before) == len(HOOKS)
        for command in (("init",), ("agent", "sync", "control-surfaces")):
            planned.gzkit(*command)
            assert (
                FORMAT.registered(FORMAT.parse(name, (planned / name).read_bytes()))
                == before
            )
    planned.gzkit("validate", "--surfaces")


def test_a_standalone_project_can_take_up_gzkit(original, project):
    repo = GzkitRepo(project.root)
    repo.gz("init")
    assert repo.start("First", "src/app.py") == FIRST
    repo.commit()
    events = repo.events()
    repo.gzkit("init", "--force")
    repo.gzkit("validate", "--ledger", code=1)
    assert "gzhooks ledger repair" in repo.gz("doctor", code=1).text
    theirs = [
        line
        for line in (repo / LEDGER).read_text().splitlines()
        if '"pipeline-' not in line
    ]

    repo.gz("ledger", "repair")
    assert "gzhooks init --upgrade" in repo.gz("init").out
    repo.gz("init", "--upgrade")
    repo.git(
        "add",
        ".gzkit",
        ".gzkit.json",
        ".gitignore",
        ".gitattributes",
        ".pre-commit-config.yaml",
    )
    assert "A trial commit was checked" in repo.gz("doctor").out
    waiver = ("--trailer", "OBPI-Waiver: take up gzkit")
    repo.git("commit", "-m", "Take up gzkit", *waiver, env={"SKIP": "pipeline-gate"})
    repo.gzkit("validate", "--ledger")
    assert (repo / LEDGER).read_text().splitlines() == theirs
    assert repo.events() == events
    assert "ledger repair" not in repo.gz("doctor", code=None).text
    assert repo.advance(FIRST, "verify", "--json").json["stage"] == "ceremony"
