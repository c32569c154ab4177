"""Finds what a reviewer should look at in a change. `find.py` is the way in.

Each kind of flag is a function from changed files to flags. Tests take the most steps:
`languages.py` describes them, `syntax.py` parses them, `suite.py` finds them,
`bodies.py` reads them, `matching.py` follows them through the change, and
`weakened_tests.py` says what they lost.
"""
