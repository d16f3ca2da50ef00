"""The leader's HTTP face: the Bot API and Threadline's own methods, on loopback."""
