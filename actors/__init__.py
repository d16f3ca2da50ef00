"""The Pykka actors: state, messages and wiring. The logic that they run lives in `bridge` and `routing`."""
