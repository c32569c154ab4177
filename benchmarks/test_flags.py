"""`gz flags` on a change of which half is tests, against `gz state --json`."""

import pytest

from benchmarks.report import seconds
from tests.support import Repo

# About 270 lines and 7 KB to a test file.
TESTS_IN_A_FILE = 30
LANGUAGES = {
    "Python": (
        ("src/part{}.py", "tests/test_part{}.py"),
        "def price_{n}(cart):\n    return sum(cart.prices) * {n}\n\n\n",
        """\
def test_price_{n}_of_part_{part}(shop):
    cart = shop.new_cart(owner="buyer {n}")
    cart.add("book", count={n})
    cart.add("pen", count=2)

    assert price_{n}(cart) == {n} * 12
    assert cart.items == ["book", "pen"]


""",
        ("def test", "@pytest.mark.skip\ndef test"),
    ),
    "TypeScript": (
        ("src/part{}.ts", "src/part{}.test.ts"),
        "export function price{n}(cart: Cart) {{\n  return sum(cart) * {n}\n}}\n\n",
        """\
it('gives price {n} of part {part}', async () => {{
  const cart = await shop.newCart({{ owner: 'buyer {n}' }})
  cart.add('book', {n})
  cart.add('pen', 2)

  expect(price{n}(cart)).toBe({n} * 12)
  expect(cart.items).toEqual(['book', 'pen'])
}})

""",
        ("it(", "it.skip("),
    ),
}


def with_change(root, language, files):
    """A project with a run, whose change adds, edits and skips a test in each file."""
    (source, tests), function, test, skip = LANGUAGES[language]

    def content(count):
        found = {}
        for part in range(files // 2):
            for path, text in ((source, function), (tests, test)):
                texts = (text.format(n=n, part=part) for n in range(count))
                found[path.format(part)] = "".join(texts)
        return found

    project = Repo.create(root, content(TESTS_IN_A_FILE)).init()
    project.git("switch", "-qc", "work")
    project.start("Prices", "src/**", "tests/**")
    for path, text in content(TESTS_IN_A_FILE + 1).items():
        project.write(path, text.replace(*skip, 1).replace("15 * 12", "181"))
    project.git("add", "src", *(["tests"] if language == "Python" else []))
    project.git("commit", "-qm", "Work")
    return project


@pytest.mark.parametrize("subject", [("main..HEAD",), ()], ids=["range", "run"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_flags_of_20_files_and_of_200(tmp_path, race, ratio, budget, language, subject):
    few, many = (with_change(tmp_path / str(n), language, n) for n in (20, 200))

    def flags(project, files):
        found = project.spawn("flags", *subject, "--json").json["flags"]
        kinds = ["test-skipped"] * (files // 2) + ["expectation-changed"] * (files // 2)
        assert [flag["kind"] for flag in found] == kinds

    def state():
        assert few.spawn("state", "--json").json["pipeline"]

    times = race(lambda: flags(few, 20), 21, state=state, many=lambda: flags(many, 200))

    name = f"gz flags {' '.join(subject) or 'of a run'}, {language}"
    ours, large, baseline = times["subject"], times["many"], times["state"]
    detail = f"{seconds(ours)} against {seconds(baseline)}"
    budget(f"{name}, 20 files", ratio(ours, baseline), at_most=4, detail=detail)
    detail = f"{seconds(large)}, which is {ratio(large, baseline):.1f}x gz state"
    budget(f"{name}, 200 files over 20", ratio(large, ours), at_most=12, detail=detail)
