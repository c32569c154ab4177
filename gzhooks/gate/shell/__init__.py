"""Reads what a shell command would do, without running it.

`walk` is the way in. `syntax` cuts the script into simple commands, and `walk` follows
them in order, keeping the folder and the variables in a `Shell`. `words` expands each
command's words, and `programs` takes off wrappers such as `env`. Then `files`, `git`,
`gz` or `bypasses` says which `effects` the program has with those arguments.
`powershell` is the way in for PowerShell, and finds only acts, not changes to files.

Text that only running could tell is `UNKNOWN`, and a path that holds it has no effect.
So the reader may miss a write, but does not make one up.
"""
