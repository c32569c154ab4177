import pytest

from gzhooks.pipeline.scope import compile_patterns, compile_scope, overlap


@pytest.mark.parametrize(
    ("patterns", "inside", "outside"),
    [
        ("src", "src/a.py src/b/c.py", "srcs/a.py lib/src/a.py"),
        ("src/", "src/a.py", "src.py lib/src/a.py"),
        ("./src/**", "src/a/b.py src/.env", "src2/a.py"),
        ("src\\auth\\", "src/auth/a.py", "src/a.py"),
        ("README.md", "README.md", "docs/README.md README.mdx"),
        ("*.py", "a.py src/b/c.py", "a.pyc"),
        ("./*.py", "a.py", "src/a.py"),
        ("src/*.py", "src/a.py", "src/b/c.py a.py"),
        ("src/**/test_?.py", "src/test_a.py src/b/c/test_b.py", "src/test_ab.py"),
        ("packages/*/src", "packages/a/src/b.ts", "packages/a/b/src/c.ts"),
        ("src/{a,b}/*.{ts,tsx}", "src/a/x.ts src/b/y.tsx", "src/c/x.ts"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("app/[[...all]]/*.tsx", "app/[[...all]]/page.tsx", "app/x/page.tsx"),
        ("v[0-9].py", "v1.py", "va.py"),
        ("v[9-0].py", "v[9-0].py", "v1.py"),
        ("src !src/gen src/gen/keep.py", "src/a.py src/gen/keep.py", "src/gen/a.py"),
        ("**", "a src/a.py", ""),
    ],
)
def test_patterns_are_relative_to_the_root_and_cover_what_is_below(
    patterns, inside, outside
):
    scope = compile_patterns(patterns.split())
    assert list(filter(scope.covers, f"{inside} {outside}".split())) == inside.split()


def test_a_newline_in_a_name_is_no_way_out():
    assert compile_patterns(["src/**/*.py"]).covers("src/a\nb/c.py")


def test_no_allowed_paths_is_everything_but_no_guarded_paths_is_nothing():
    assert compile_scope([]).covers("a.py")
    assert not compile_patterns([]).covers("a.py")


@pytest.mark.parametrize(
    ("one", "other", "meet"),
    [
        ("src", "src/auth/a.py", True),
        ("src/*/a.py", "src/b/*.py", True),
        ("*.py", "src/auth/", True),
        ("src/a*", "src/*b", True),
        ("conf.d", "conf.d/a", True),
        ("src/App.Core/", "**/*.cs", True),
        ("src/App.Core/**", "*.cs", True),
        ("**", "README.md", True),
        ("src/{a,b}", "src/b/c.py", True),
        ("src/auth/**", "src/authz/**", False),
        ("*.py", "*.md", False),
        ("src/*.py", "src/auth/**", False),
        ("src/a*.py", "src/b*.py", False),
    ],
)
def test_overlap_is_about_files_that_could_exist(one, other, meet):
    assert overlap([one], [other]) == ((one, other) if meet else None)
    assert bool(overlap([other], [one])) == meet
