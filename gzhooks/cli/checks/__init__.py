"""The checks of `gz doctor`. Each yields findings and changes nothing."""
