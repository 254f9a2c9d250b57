"""The controller that sets the pace of a run. It does no I/O and reads no clock: times are passed in."""
