"""The lines that a benchmark prints."""


class Verdicts:
    """Called with whether a figure meets its limit, and the text that gives both."""

    def __init__(self):
        self.missed = False

    def __call__(self, holds, text):
        self.missed |= not holds
        print(f"{'ok  ' if holds else 'MISS'} {text}", flush=True)

    def status(self):
        return int(self.missed)
