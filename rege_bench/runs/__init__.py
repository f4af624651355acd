"""A job, the runner that works through it, and the records that it leaves."""
