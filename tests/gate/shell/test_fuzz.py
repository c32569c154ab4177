"""Seeded fuzzing of the shell reader. GZHOOKS_LONG=1 runs many more rounds."""

import itertools
import os
import random
import shutil
import subprocess
import time

import pytest

from gzhooks.gate.readonly import nothing_to_judge
from gzhooks.gate.shell.effects import Act, TooIntricate, Write
from gzhooks.gate.shell.walk import read_effects
from tests.support import judge_command

SCALE = 30 if os.environ.get("GZHOOKS_LONG") == "1" else 1

# Each simple command always succeeds and makes the file F, or nothing; S is another
# script.
WRITERS = (
    *(
        "echo a > F",
        "echo a >>F",
        ">F",
        "> F echo a",
        "echo a 2>&1 >| F b",
        "true &> F",
        "touch F",
    ),
    *(
        "touch -r $top/seed -- F",
        "echo a | tee F >/dev/null",
        "echo a 2>&1 | cat | tee -a F | cat",
    ),
    *(
        "cp $top/seed F",
        "A=1 env B=2 touch F",
        "dd if=/dev/null of=F 2>/dev/null",
        "truncate -s 0 F",
    ),
    *(
        "\\touch \\\n F",
        "install -m 644 $top/seed F",
        "echo $(touch F) >/dev/null",
        "echo `touch F`",
    ),
    *(
        "{ cat > F <<'E'\na > b $(touch c)\nE\n}",
        "{ cat <<E 2>&1 | tee F\n$top > b\nE\n}",
    ),
    *(
        "{ cat <<-E >F && true\n\ttouch a\n\tE\n}",
        "{ cat <<E\n$(touch F)\nE\n}",
        "tee F <<< 'a > b'",
    ),
)
OTHERS = (
    *(
        "true",
        "echo 'a > b'",
        'echo "a > b; touch c"',
        "echo a \\> b",
        "[[ b > a ]]",
        "echo $((2 > 1))",
    ),
    *(
        "echo a | cat | cat",
        "echo a|cat",
        "echo a >&2",
        "{ true # > b\n}",
        "cd $top",
        'cd "$top/one"',
        "cd $top/two/",
    ),
    *("x=c", 'export y="d"', "(( 2 > 1 ))", 'echo "{𱡀" é', "echo a$ | sed s/a$/b/"),
)
NAMES = (
    "N",
    "'N >'",
    '"N $x"',
    "N\\ b",
    "$x$y.N",
    "./${x}N",
    "$top/$x.N",
    '"$top"/one/$x-$y.N',
    "N{a,b}é",
)
BLOCKS = (
    *(
        "( S)",
        "{ S; }",
        "if true; then S; fi",
        "for x in p q; do S; done",
        "case a in b | a) S;; esac",
    ),
    *("{ S; } | cat", 'echo "$( S)"', "( S ) > F", "echo a | { S; }"),
)


def script(rng, numbers, depth=0):
    text = ""
    for joint in ["", *rng.choices([" && ", "; ", "\n", " &&\n"], k=rng.randrange(4))]:
        part = rng.choice(
            rng.choice(
                [WRITERS, WRITERS, OTHERS, OTHERS, BLOCKS if depth < 2 else OTHERS]
            )
        )
        name = rng.choice(NAMES if part.startswith("touch") else NAMES[:-1]).replace(
            "N", f"f{next(numbers)}"
        )
        part = part.replace("F", name)
        inner = script(rng, numbers, depth + 1) if "S" in part else ""
        # Bash 5.2 itself loses a `;` that follows a here-document inside `$(...)`.
        text += joint + part.replace(
            "S", "true" if "$(" in part and "E\n" in inner else inner
        )
    return text


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_reader_names_exactly_the_files_that_bash_makes(tmp_path):
    rng = random.Random(1)
    for _ in range(150 * SCALE):
        top = tmp_path / "top"
        for folder in ("one", "two"):
            (top / folder).mkdir(parents=True)
        (top / "seed").touch()
        command = f"top={top}; x=a y=b; {script(rng, itertools.count())}"

        named = {
            os.path.normpath(effect.path) for effect in read_effects(command, str(top))
        }
        done = subprocess.run(
            ["bash", "-uc", command],
            cwd=top,
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )

        assert done.returncode == 0, (command, done.stderr)
        assert named == {str(path) for path in top.rglob("*") if path.is_file()} - {
            f"{top}/seed"
        }, command
        shutil.rmtree(top)


NOISE = (
    *(
        "rm",
        "-rf",
        "cp",
        "mv",
        "ln",
        "sed",
        "-i",
        "-n",
        "tee",
        "git",
        "commit",
        "gz",
        "start",
        "--allow",
    ),
    *(
        "sh",
        "-c",
        "eval",
        "env",
        "-C",
        "uv",
        "run",
        "python",
        "-m",
        "cd",
        "-",
        "pushd",
        "popd",
        "export",
    ),
    *(
        "for",
        "in",
        "do",
        "done",
        "if",
        "then",
        "fi",
        "case",
        "esac",
        "a",
        "b/c",
        "a=",
        "+=",
        "E",
        "2",
        "1",
    ),
    *"'\"`$\\(){}[]<>|&;#!*?~,=\n\t\r\0é𱡀",
    *(
        "$(",
        "${",
        "$((",
        "<<",
        "<<<",
        "<<-",
        ">&",
        "&&",
        "\nE\n",
        "$'",
        "/dev/null",
        "[[",
        "]]",
    ),
)


def soup(rng, tokens, most):
    return "".join(
        rng.choice(tokens) + rng.choice(["", " ", " "])
        for _ in range(rng.randrange(1, most))
    )


def test_noise_gives_absolute_paths_and_never_an_exception(tmp_path):
    rng = random.Random(2)
    found = [
        effect
        for _ in range(4000 * SCALE)
        for effect in read_effects(soup(rng, NOISE, 20), str(tmp_path))
    ]

    places = [
        effect.folder if isinstance(effect, Act) else effect.path for effect in found
    ]
    assert len(places) > 100
    assert all(os.path.isabs(place) and "\0" not in place for place in places)


def test_noise_in_a_project_gets_an_answer_and_never_an_exception(project):
    rng = random.Random(4)
    starts = (
        "rm -r",
        "cp -r",
        "mv",
        "git rm",
        "git checkout",
        "git checkout other --",
        "git restore -s",
        "git config",
        "chmod -R",
        "git commit",
        "gz start a --allow",
        "gz obpi pipeline",
        ">",
    )
    tokens = (*NOISE, *["src", "src/app.py", ".", ".gzkit", ":", "a" * 300] * 5)
    commands = (
        f"{rng.choice(starts)} {soup(rng, tokens, 6)}" for _ in range(400 * SCALE)
    )

    verdicts = [judge_command(command, str(project.root)) for command in commands]

    assert {verdict and verdict.action for verdict in verdicts} == {None, "ask", "deny"}


READERS = (
    "ls",
    "cat",
    "echo",
    "grep",
    "sed -n",
    "git log",
    "git",
    "gz",
    "cd",
    "uv run",
    "pytest",
    "find",
)
NEARLY_PLAIN = (
    *READERS,
    *(
        "a",
        "a",
        "-n",
        "-i",
        "'-i'",
        "rm a",
        "tee",
        "commit",
        "done",
        "a=b",
        "'a > b'",
        '"a; rm b"',
        '"a\\|b"',
    ),
    *(
        ";",
        "&&",
        "|",
        "&",
        "\n",
        "2>&1",
        "2>/dev/null",
        "> /dev/null",
        ">&2",
        "''",
        '"$(rm a)"',
        "'$(rm a)'",
    ),
    *"'\"`$\\(){}<>#*~2",
)


def test_what_the_screen_passes_has_no_effect(tmp_path):
    rng = random.Random(3)
    (tmp_path / "-i").touch()
    commands = {
        f"{rng.choice(READERS)} {soup(rng, NEARLY_PLAIN, 8)}"
        for _ in range(20_000 * SCALE)
    }
    passed = [command for command in sorted(commands) if nothing_to_judge(command)]

    assert len(passed) > 1000
    for command in passed:
        assert list(read_effects(command, str(tmp_path))) == [], command


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("( " * 5000 + "a" + " )" * 5000, id="subshells"),
        pytest.param("echo " + '"$(echo ' * 2000 + ')"' * 2000, id="substitutions"),
        pytest.param(")" * 200_000, id="errors"),
        pytest.param("a | " * 20_000, id="open pipeline"),
        pytest.param("x='eval $x'; eval $x", id="endless eval"),
        pytest.param("touch " + "{a,b}" * 50, id="braces"),
        pytest.param("for a in 1 2 3 4; do " * 20 + ":" + "; done" * 20, id="loops"),
        pytest.param("rm " + "*/../" * 40 + "*", id="globs"),
    ],
)
def test_the_reader_gives_up_on_an_explosive_command_and_says_so(
    command, tmp_path, monkeypatch
):
    monkeypatch.setattr("gzhooks.gate.shell.PATIENCE_SECONDS", 0.2)
    for folder in "abc":
        (tmp_path / folder).mkdir()
    started = time.monotonic()

    assert list(read_effects(command, str(tmp_path)))[-1] == TooIntricate(str(tmp_path))
    assert time.monotonic() - started < 30, "that is a hang"


@pytest.mark.parametrize(
    "before",
    [
        pytest.param("true && " * 5000, id="list"),
        pytest.param("a=xx; " + "a=$a$a; " * 60, id="doubling variable"),
        pytest.param(
            "cat <<'E'\n" + "some $text > here\n" * 50_000 + "E\n", id="here-document"
        ),
    ],
)
def test_a_long_command_is_read_to_its_end(before, tmp_path, monkeypatch):
    monkeypatch.setattr("gzhooks.gate.shell.PATIENCE_SECONDS", 30)

    assert list(read_effects(f"{before}touch a", str(tmp_path))) == [
        Write(str(tmp_path / "a"))
    ]
