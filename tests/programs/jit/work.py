"""Ordinary Python, with recursion, generators, callbacks from C and the standard library."""

import difflib
import json
import re


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def words(count):
    return (f"w{i * 7919 % 5003}" for i in range(count))


def one_round():
    text = json.dumps(sorted(words(5000), key=lambda word: word[::-1]), indent=1)
    changed = re.sub(r"w(\d)", lambda match: match[1], text)
    difflib.SequenceMatcher(None, text[:1500], changed[:1500]).ratio()
    return fibonacci(22)


for _ in range(40):
    one_round()
