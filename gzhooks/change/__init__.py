"""What a range of commits changes, and what accounts for each part of that.

The ceremony, the commit check and the audit all ask this package, so they agree.
"""
