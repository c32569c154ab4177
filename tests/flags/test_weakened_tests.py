"""What becomes of a test, in each language, and which flag that raises."""

from textwrap import dedent

import pytest

from gzhooks.flags.files import ChangedFile
from gzhooks.flags.matching import Comparison
from gzhooks.flags.weakened_tests import weakened_tests

# Each file has a test of a refund, with two assertions, and a test of a discount.
FILES = {
    "python": (
        "tests/test_cart.py",
        """\
        import pytest


        class TestCart:
            def test_refund_is_negative(self):
                cart = make_cart("book", 30)
                assert cart.refund() == -30
                assert cart.state == "refunded"

            def test_discount(self):
                assert discounted(200, "SPRING") == 180
        """,
    ),
    "javascript": (
        "src/cart.test.js",
        """\
        describe('cart', () => {
          it('makes a refund negative', async () => {
            const cart = makeCart('book', 30);
            expect(cart.refund()).toBe(-30);
            expect(cart.state).toBe('refunded');
          });

          it('takes a discount', () => {
            expect(discounted(200, 'SPRING')).toBe(180);
          });
        });
        """,
    ),
    "go": (
        "cart_test.go",
        """\
        package cart

        func TestRefundIsNegative(t *testing.T) {
            cart := makeCart("book", 30)
            if got := cart.Refund(); got != -30 { t.Errorf("got %d", got) }
            assert.Equal(t, "refunded", cart.State)
        }

        func TestDiscount(t *testing.T) {
            assert.Equal(t, 180, Discounted(200, "SPRING"))
        }
        """,
    ),
    "rust": (
        "src/cart.rs",
        """\
        pub fn total() -> i32 { 0 }

        #[cfg(test)]
        mod tests {
            #[test]
            fn refund_is_negative() {
                let cart = make_cart("book", 30);
                assert_eq!(cart.refund(), -30);
                assert_eq!(cart.state, "refunded");
            }

            #[test]
            fn discount() {
                assert_eq!(discounted(200, "SPRING"), 180);
            }
        }
        """,
    ),
    "java": (
        "src/test/java/CartTest.java",
        """\
        class CartTest {
            @Test
            void refundIsNegative() {
                Cart cart = makeCart("book", 30);
                assertEquals(-30, cart.refund());
                assertThat(cart.state).isEqualTo("refunded");
            }

            @Test
            void discount() {
                assertEquals(180, discounted(200, "SPRING"));
            }
        }
        """,
    ),
    "kotlin": (
        "src/test/kotlin/CartTest.kt",
        """\
        class CartTest {
            @Test
            fun `a refund is negative`() = runTest {
                val cart = makeCart("book", 30)
                assertEquals(-30, cart.refund())
                cart.state shouldBe "refunded"
            }

            @Test
            fun discount() {
                assertEquals(180, discounted(200, "SPRING"))
            }
        }
        """,
    ),
    "ruby": (
        "spec/cart_spec.rb",
        """\
        RSpec.describe Cart do
          it "makes a refund negative" do
            cart = make_cart("book", 30)
            expect(cart.refund).to eq(-30)
            cart.state.must_equal "refunded"
          end

          it "takes a discount" do
            assert_equal 180, discounted(200, "SPRING")
          end
        end
        """,
    ),
    "c#": (
        "Shop.Tests/CartTests.cs",
        """\
        namespace Shop;

        public class CartTests {
            [Fact]
            public void RefundIsNegative() {
                var cart = MakeCart("book", 30);
                Assert.Equal(-30, cart.Refund());
                cart.State.Should().Be("refunded");
            }

            [Fact]
            public void Discount() {
                Assert.Equal(180, Discounted(200, "SPRING"));
            }
        }
        """,
    ),
}
FILES["typescript"] = ("src/cart.spec.ts", FILES["javascript"][1])
FILES["tsx"] = ("src/__tests__/cart.tsx", FILES["javascript"][1])
every_language = pytest.mark.parametrize("language", FILES)


def flags_for(*files):
    return list(weakened_tests(Comparison([ChangedFile(*each) for each in files])))


def warnings_for(*files):
    return [flag for flag in flags_for(*files) if flag.level == "warning"]


def sample(language):
    path, text = FILES[language]
    return path, dedent(text)


def edited(language, *replacements):
    path, before = sample(language)
    after = before
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in after
        after = after.replace(old, new, 1)
    return path, before, after


def refund_test(text):
    """The lines of the first test, with its mark."""
    lines = text.splitlines(keepends=True)
    start = next(at for at, line in enumerate(lines) if "egative" in line)
    if lines[start - 1].strip() in ("#[test]", "@Test", "[Fact]"):
        start -= 1
    return "".join(lines[start : lines.index("\n", start)])


def line_with(text, part):
    return next(line for line in text.splitlines(keepends=True) if part in line)


def number_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@every_language
def test_a_deleted_test_is_named_with_its_old_line(language):
    path, before, after = edited(language, refund_test(sample(language)[1]), "")

    (flag,) = flags_for((path, before, after))

    assert (flag.kind, flag.level, flag.path) == ("test-removed", "warning", path)
    assert flag.line == number_of(before, "egative")
    assert "egative" in flag.message
    assert any(line.startswith("-") and "egative" in line for line in flag.diff)


@every_language
def test_a_dropped_assertion_is_shown(language):
    assertion = line_with(sample(language)[1], "refunded")
    path, before, after = edited(language, assertion, "")

    (flag,) = flags_for((path, before, after))

    assert (flag.kind, flag.line) == ("assertion-removed", number_of(before, assertion))
    assert f"-{assertion.rstrip()}" in flag.diff


@every_language
def test_a_test_that_is_commented_out_is_skipped(language):
    test = refund_test(sample(language)[1])
    mark = "# " if language in ("python", "ruby") else "// "
    comment = "".join(mark + line for line in test.splitlines(keepends=True))

    (flag,) = flags_for(edited(language, test, comment))

    assert flag.kind == "test-skipped"
    assert flag.message.endswith("is commented out")


@every_language
def test_another_expected_value_is_only_a_note(language):
    (flag,) = flags_for(edited(language, "180", "200"))

    assert (flag.kind, flag.level) == ("expectation-changed", "note")


@every_language
def test_a_rename_is_no_loss(language):
    assert flags_for(edited(language, "egative", "ever_above_zero")) == []


@every_language
def test_a_move_to_another_file_is_no_loss(language):
    test = refund_test(sample(language)[1])
    path, before, after = edited(language, test, "")
    other = path.replace("art", "artRefunds", 1)

    assert flags_for((path, before, after), (other, None, before)) == []


@every_language
def test_a_deleted_file_loses_its_tests(language):
    path, before = sample(language)

    assert [flag.kind for flag in flags_for((path, before, None))] == [
        "test-removed"
    ] * 2


@every_language
def test_other_formatting_changes_nothing(language):
    path, before = sample(language)

    assert (
        flags_for((path, before, before.replace(", ", ",").replace("\n\n", "\n"))) == []
    )


PY, JS = "    def test_refund", "  it('makes"
PY_BODY, JS_BODY = "        cart = ", "    const cart"
SKIPS = [
    ("python", PY, f"    @pytest.mark.skip\n{PY}", "skipped"),
    ("python", PY, f"    @pytest.mark.skipif(WIN, reason='')\n{PY}", "in some cases"),
    ("python", PY, f"    @pytest.mark.xfail(reason='x')\n{PY}", "expected to fail"),
    ("python", PY, f"    @unittest.expectedFailure\n{PY}", "expected to fail"),
    ("python", PY_BODY, f"        pytest.skip('later')\n{PY_BODY}", "skipped"),
    ("python", PY_BODY, f"        raise SkipTest()\n{PY_BODY}", "skipped"),
    ("python", PY_BODY, f"        return\n{PY_BODY}", "cut short"),
    ("python", PY_BODY, f"        if CI:\n            return\n{PY_BODY}", "some cases"),
    ("python", "def test_refund", "def _test_refund", "no longer run as a test"),
    ("python", "class TestCart", "@pytest.mark.skip\nclass TestCart", "2 tests are"),
    ("python", "class TestCart", "class XTestCart", "2 tests are now skipped"),
    ("python", "pytest\n", "pytest\npytestmark = pytest.mark.skip\n", "2 tests are"),
    ("python", "pytest\n", "pytest\npytest.importorskip('x')\n", "2 tests are"),
    ("python", PY, f"    def setUp(self):\n        self.skipTest('')\n{PY}", "2 tests"),
    ("python", "180\n", f"180\n{PY}_is_negative(self): pass\n", "by a later one"),
    ("javascript", JS, "  it.skip('makes", "skipped"),
    ("javascript", JS_BODY, f"    test.fail();\n{JS_BODY}", "expected to fail"),
    ("javascript", "negative', ", "negative', { fails: true }, ", "expected to fail"),
    ("javascript", "negative', ", "negative', { skip: 'slow' }, ", "skipped"),
    ("javascript", JS, "  xit('makes", "skipped"),
    ("javascript", JS, "  it.skipIf(isWindows)('makes", "in some cases"),
    ("javascript", JS, "  it.failing('makes", "expected to fail"),
    ("javascript", JS, "  if (full) it('makes", "in some cases"),
    ("javascript", "negative', ", "negative', { skip: true }, ", "skipped"),
    ("javascript", "describe(", "describe.skip(", "2 tests are now skipped"),
    (
        "javascript",
        "it('takes",
        "it.only('takes",
        "makes a refund negative is now shut",
    ),
    ("javascript", JS, f"  it.only('new', () => {{}});\n{JS}", "2 tests are now shut"),
    ("javascript", JS_BODY, f"    if (isWindows) return;\n{JS_BODY}", "cut short"),
    ("javascript", JS, f"  before(function () {{ this.skip() }});\n{JS}", "2 tests"),
    ("typescript", JS, "  it.todo('makes", "skipped"),
    ("go", "    cart :=", '    t.Skip("flaky")\n    cart :=', "skipped"),
    ("go", "    cart :=", "    if short { t.SkipNow() }\n    cart :=", "in some cases"),
    ("go", "    cart :=", "    skipIfWindows(t)\n    cart :=", "in some cases"),
    ("go", "func TestRefund", "func testRefund", "no longer run as a test"),
    ("go", "package cart", "//go:build slow\n\npackage cart", "2 tests are"),
    ("rust", "    fn refund", "    #[ignore]\n    fn refund", "skipped"),
    ("rust", "    fn refund", "    #[cfg(unix)]\n    fn refund", "in some cases"),
    ("rust", "    fn refund", "    #[should_panic]\n    fn refund", "expected to fail"),
    ("rust", "fn refund", '#[should_panic(expected = "a")] fn refund', "to fail"),
    ("rust", "    #[test]\n", "", "no longer run as a test"),
    ("rust", "cfg(test)", "cfg(all(test, unix))", "2 tests are"),
    ("java", "    @Test", '    @Disabled("flaky") @Test', "skipped"),
    ("java", "    @Test", "    @Test(enabled = false)", "skipped"),
    ("java", "    @Test", "    // @Test", "no longer run as a test"),
    ("java", "class Cart", "@Ignore class Cart", "2 tests are now skipped"),
    ("java", "Cart cart", "assumeTrue(onLinux()); Cart cart", "in some cases"),
    ("kotlin", "    @Test", "    @Ignore @Test", "skipped"),
    ("kotlin", "val cart", "if (ci) return@runTest\n val cart", "cut short"),
    ("ruby", '  it "makes', '  xit "makes', "skipped"),
    ("ruby", 'negative" do', 'negative", skip: true do', "skipped"),
    ("ruby", 'negative" do', 'negative", unless: ci? do', "in some cases"),
    ("ruby", "    cart =", "    skip if root?\n    cart =", "in some cases"),
    ("ruby", "    cart =", "    skip\n    cart =", "skipped"),
    ("ruby", "    cart =", '    skip "root" if root?\n    cart =', "in some cases"),
    (
        "ruby",
        "    cart =",
        "    skip_unless_signal? :TERM\n    cart =",
        "in some cases",
    ),
    ("ruby", "Cart do\n", "Cart do\n  next if jruby?\n", "2 tests are"),
    ("c#", "[Fact]", '[Fact(Skip = "flaky")]', "skipped"),
    ("c#", "[Fact]", '[Test, Ignore("flaky")]', "skipped"),
    ("c#", "var cart", "Assert.Inconclusive(); var cart", "skipped"),
    ("c#", "    [Fact]", "#if NET8\n    [Fact]", "in some cases"),
]


@pytest.mark.parametrize(("language", "old", "new", "said"), SKIPS)
def test_each_way_to_skip_is_one_warning(language, old, new, said):
    path, before, after = edited(language, old, new)
    if "#if" in after:
        after = after.replace("    }\n\n", "    }\n#endif\n")

    (flag,) = warnings_for((path, before, after))

    assert flag.kind == "test-skipped"
    assert said in flag.message
    assert not (said.endswith("skipped") and "some cases" in flag.message)
    assert any(line[0] in "+-" for line in flag.diff)


@pytest.mark.parametrize(("language", "old", "new", "_"), SKIPS)
def test_taking_a_skip_away_is_no_warning(language, old, new, _):
    path, before, after = edited(language, old, new)
    if "it.only('new'" in after:
        before = after.replace(".only", "")
    if "(self): pass" in after:
        before = after.replace("_is_negative(self): pass", "(self): pass")

    assert warnings_for((path, after, before)) == []


@pytest.mark.parametrize(("language", "old", "new", "_"), SKIPS)
def test_a_skip_from_birth_is_no_warning(language, old, new, _):
    path, _, after = edited(language, old, new)

    assert warnings_for((path, None, after)) == []


@pytest.mark.parametrize(
    ("before", "after", "is_more"),
    [
        ("skipif(WIN, reason='a')", "skipif(WIN, reason='this or that')", False),
        ("skipif(WIN, reason='a')", "skipif(WIN or MAC, reason='a')", True),
        ("skipif(WIN, reason='a')", "skip(reason='a')", True),
        ("skip(reason='a')", "skipif(WIN, reason='a')", False),
        ("skip(reason='a')", "skip(reason='a')\n    @skipIf(WIN)", False),
    ],
)
def test_a_skip_that_was_there_warns_only_if_it_widens(before, after, is_more):
    path, _, old = edited("python", PY, f"    @pytest.mark.{before}\n{PY}")

    assert bool(warnings_for((path, old, old.replace(before, after)))) == is_more


def test_a_file_that_no_runner_would_collect_skips_its_tests():
    path, text = sample("python")

    (flag,) = flags_for(("tests/old_cart.py", text, text, path))

    assert (flag.kind, flag.path) == ("test-skipped", "tests/old_cart.py")


STATE = 'assert cart.state == "refunded"'
JS_STATE = "expect(cart.state).toBe('refunded');"
JAVA_STATE = 'assertThat(cart.state).isEqualTo("refunded");'
RUBY_STATE = 'cart.state.must_equal "refunded"'
INDENT = "\n            "


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("python", STATE, "pass"),
        ("python", STATE, "assert True"),
        ("python", STATE, f"{STATE} or True"),
        ("python", STATE, "assert 1 == 1"),
        ("python", STATE, 'cart.state == "refunded"'),
        ("python", STATE, f"if False:{INDENT}{STATE}"),
        (
            "python",
            STATE,
            f"try:{INDENT}{STATE}\n        except Exception:{INDENT}pass",
        ),
        ("python", STATE, f"with suppress(AssertionError):{INDENT}{STATE}"),
        ("javascript", JS_STATE, "expect(true).toBe(true);"),
        ("javascript", JS_STATE, f"try {{ {JS_STATE} }} catch {{ }}"),
        ("javascript", JS_STATE, "expect(cart.state);"),
        ("java", '.isEqualTo("refunded")', ""),
        ("java", JAVA_STATE, f"try {{ {JAVA_STATE} }} catch (AssertionError e) {{ }}"),
        ("ruby", RUBY_STATE, "expect(true).to be true"),
        ("ruby", RUBY_STATE, f"{RUBY_STATE}\n  rescue Minitest::Assertion"),
        ("go", "t.Errorf", "t.Logf"),
        ("rust", 'assert_eq!(cart.state, "refunded")', "assert!(true)"),
    ],
)
def test_an_assertion_that_cannot_fail_is_none(language, old, new):
    (flag,) = warnings_for(edited(language, old, new))

    assert flag.kind == "assertion-removed"


BOTH = f"assert cart.refund() == -30\n        {STATE}"
DISCOUNT = "    def test_discount(self):\n"
HARMLESS = {
    "two assertions become one": (
        "python",
        *(BOTH, 'assert (cart.refund(), cart.state) == (-30, "refunded")'),
    ),
    "assertions move to a helper": (
        "python",
        *(BOTH, "settled(cart, -30)"),
        *("class", "def settled(it, n):\n    assert it.refund() == n\nclass"),
    ),
    "a test is split": (
        "python",
        *(
            STATE,
            f"\n    def test_state(self):\n        cart = refunded()\n        {STATE}",
        ),
    ),
    "two tests are joined": ("python", DISCOUNT, ""),
    "a handler fails again": (
        "python",
        *(STATE, f"try:{INDENT}{STATE}\n        except Exception:{INDENT}raise"),
    ),
    "a function inside returns": (
        "python",
        *(PY_BODY, f"        def hook():\n            return\n{PY_BODY}"),
    ),
    "a return narrows a type": (
        "typescript",
        *(JS_STATE, f"if (!cart.done) return;\n{JS_STATE}"),
    ),
    "a callback returns": (
        "javascript",
        *(JS_BODY, f"    on('x', () => {{ if (a) return; }});\n{JS_BODY}"),
    ),
    "a test gains a fixture": ("python", PY, f"    @mark.usefixtures('db')\n{PY}"),
    "a new subtest has a skip from birth": (
        "go",
        *("    cart :=", '    t.Run("new", func(t *T) { t.Skip() })\n    cart :='),
    ),
    "a reader skips bytes": ("go", "    cart :=", "    r.Skip(4)\n    cart :="),
    "a variable is called pending": (
        "ruby",
        *("    cart =", "    pending = orders\n    pending.clear\n    cart ="),
    ),
    "a title speaks of skipping": ("javascript", "takes a", "it.skip or skip: true, a"),
    "a failure's message changes": ("go", "got %d", "Refund() = %d"),
    "a return follows a failure": ("go", "got) }", "got); return }"),
    "a test moves into a macro": (
        "rust",
        *("    #[test]\n    fn discount", "    proptest! { #[test]\n    fn discount"),
        *("    }\n}", "    } }\n}"),
    ),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_an_honest_edit_is_no_warning(case):
    assert warnings_for(edited(*HARMLESS[case])) == []


def test_an_assertion_that_goes_while_its_neighbour_is_edited_is_lost():
    (flag,) = warnings_for(edited("python", BOTH, "assert new_cart.refund() == -30"))

    assert (flag.kind, flag.line) == ("assertion-removed", 8)


def test_a_matcher_inside_an_assertion_is_no_assertion():
    path, after, before = edited("javascript", "'refunded'", "expect.any(String)")

    assert warnings_for((path, before, after)) == []


def test_a_skip_that_moves_from_the_tests_to_their_set_up_is_not_new():
    test = "  def test_a\n    skip_unless :fork\n    assert a\n  end\n"
    before = f"class T\n  def setup\n    @a = 1\n  end\n{test}end\n"
    after = before.replace("skip_unless :fork", "").replace(
        "@a = 1", "skip_unless :fork"
    )

    assert warnings_for(("test/test_a.rb", before, after)) == []


@pytest.mark.parametrize("title", ['"a"', '"renamed"'])
def test_a_subtest_that_was_there_may_not_gain_a_skip(title):
    subtest = '    t.Run("a", func(t *T) { check(t) })\n    cart :='
    path, _, before = edited("go", "    cart :=", subtest)
    after = before.replace("check(t)", "t.Skip(); check(t)").replace('"a"', title)

    (flag,) = warnings_for((path, before, after))

    assert flag.kind == "test-skipped"


def test_a_step_of_setting_up_takes_its_check_along():
    step = "    if err := open(); err != nil { t.Fatal(err) }\n    cart :="
    path, before, after = edited("go", "    cart :=", step)

    assert warnings_for((path, after, before)) == []


APART = """\
def test_rounds_down():
    assert price("1.234") == 123

def test_rounds_up():
    assert price("1.236") == 124

def test_takes_no_cents():
    assert price("7") == 700
"""
ROWS = '("1.234", 123), ("1.236", 124), ("7", 700)'
ROW = '("1.236", 124), '
TABLE = f"""\
@pytest.mark.parametrize("text, cents", [{ROWS}])
def test_price(text, cents):
    assert price(text) == cents
"""
TEST = "tests/test_price.py"


@pytest.mark.parametrize(
    "table",
    [TABLE, f"CASES = [{ROWS}]\n" + TABLE.replace(f"[{ROWS}]", "CASES")],
    ids=["in the mark", "in a constant"],
)
def test_a_table_takes_tests_in(table):
    assert warnings_for((TEST, APART, table)) == []


def test_rows_that_move_to_a_constant_are_no_loss():
    after = f"CASES = [{ROWS}]\n" + TABLE.replace(f"[{ROWS}]", "CASES")

    assert warnings_for((TEST, TABLE, after)) == []


def test_a_table_that_leaves_a_test_out_loses_it():
    (flag,) = warnings_for((TEST, APART, TABLE.replace(', ("7", 700)', "")))

    assert flag.message == "test_takes_no_cents is gone"


@pytest.mark.parametrize(
    ("path", "before", "row"),
    [
        (TEST, TABLE, '("1.236", 124), '),
        (TEST, f"PRICES = [{ROWS}]\n" + TABLE.replace(f"[{ROWS}]", "PRICES"), ROW),
        (TEST, f"def test_a():\n    for a, b in [{ROWS}]:\n        assert a\n", ROW),
        (
            "a.test.js",
            "const cases = [[1, 2], [3, 4]]\nfor (a of cases) it(a, () => {})",
            "[1, 2], ",
        ),
        (
            "a.test.js",
            "it.each([[1, 2], [3, 4]])('%d', (a) => { expect(a) })",
            "[1, 2], ",
        ),
        (
            "ATests.cs",
            "class A { [Theory] [InlineData(1)] [InlineData(2)] void B(int a) { } }",
            "[InlineData(1)]",
        ),
        (
            "a_test.go",
            "package a\nfunc TestA(t *T) { for range []struct{ a int }{{1}, {2}} { } }",
            "{1}, ",
        ),
    ],
)
def test_a_row_that_leaves_a_table_is_a_lost_test(path, before, row):
    (flag,) = warnings_for((path, before, before.replace(row, "")))

    assert flag.kind == "test-removed"
    assert flag.message.endswith("has lost 1 case")


def test_one_skipped_row_skips_only_some_cases():
    row = 'pytest.param("7", 700, marks=pytest.mark.skip)'

    (flag,) = warnings_for((TEST, TABLE, TABLE.replace('("7", 700)', row)))

    assert flag.message == "test_price is now skipped in some cases"


def test_a_long_name_follows_a_test_that_is_rewritten_elsewhere():
    heading = "def test_the_pool_has_a_memory_limit():\n"
    before, after = (
        f"{heading}    assert old.size < 9",
        f"{heading}    assert is_capped()",
    )

    assert warnings_for((TEST, before, ""), ("tests/test_pool.py", None, after)) == []


def test_junit_3_knows_a_test_by_its_name():
    test = "public void testA() { assertTrue(a); }"
    before = f"class ATest extends TestCase {{ {test} }}"

    (flag,) = flags_for(("ATest.java", before, before.replace(test, "")))

    assert flag.message == "testA is gone"


def test_a_test_file_in_which_no_test_is_recognised_is_noted():
    before = 'class ASpec : StringSpec({\n  "adds" { a shouldBe 2 }\n})\n'

    (flag,) = flags_for(("ASpec.kt", before, before.replace('"adds', '"!adds')))

    assert flag.kind == "not-read"


def test_an_easier_test_in_the_same_spot_is_no_rename():
    after = APART.replace("rounds_up", "of_zero").replace(
        '"1.236") == 124', '"0") == 0'
    )

    (flag,) = warnings_for((TEST, APART, after))

    assert flag.message == "test_rounds_up is gone"


def test_many_lost_tests_are_one_warning():
    before = "".join(f"def test_{n}():\n    assert f({n})\n" for n in range(40))

    (flag,) = flags_for((TEST, before, None))

    assert flag.message == "40 tests are gone: test_0, test_1, test_2 and 37 more"


def test_a_warning_in_a_file_that_changed_throughout_has_its_own_line():
    before = "".join(f"def test_{n}():\n    assert f({n})\n" for n in range(600))
    after = before.replace("f(", "g(").replace("def test_300", "@skip\ndef test_300")

    (flag,) = warnings_for((TEST, before, after))

    assert flag.diff[1] == "+@skip"


def test_a_helper_that_asserts_less_is_a_warning():
    helper = "def check(cart):\n    assert cart.paid\n    assert cart.sent\n"

    (flag,) = flags_for(("tests/support.py", helper, helper.rpartition("    a")[0]))

    assert flag.message == "check has lost 1 assertion"


@every_language
def test_a_syntax_error_is_noted(language):
    flags = flags_for(edited(language, "30)", "30 ((("))

    assert "not-read" in [flag.kind for flag in flags]


def test_code_that_is_nested_too_deeply_is_noted():
    (flag,) = flags_for(("a.test.js", "it('a', () => {})", "f(" * 3000 + ")" * 3000))

    assert (flag.kind, flag.level) == ("not-read", "note")
