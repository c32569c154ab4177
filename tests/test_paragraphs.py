from gzhooks.hints import Hint, NextCommand
from gzhooks.paragraphs import Columns, Toned, as_text


def test_plain_text_aligns_columns_and_lets_no_cell_pose_as_a_line():
    rows = [[Toned("added", "good"), "a\nok  b"], ["changed", "\x1b[2Kc"]]
    paragraphs = [Columns(rows, indent=2), Hint("Run:", NextCommand("gz", "a b"))]

    assert as_text(paragraphs).splitlines() == [
        "  added    a\\nok  b",
        "  changed  \\x1b[2Kc",
        "Run:",
        "  gz 'a b'",
    ]
