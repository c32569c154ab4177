from gzhooks.hosts.gate_process import watch as main

__all__ = ["main"]
