"""Threadline's rules, as pure functions and values: no I/O, no threads and no clock."""
