"""Real programs of very different shapes, each a few seconds of work on the desk."""

import shutil

from support import go, tools, unwinding

PYTHON = """
import json, re, time
from collections import Counter
text = open(re._parser.__file__).read()
end = time.process_time() + {seconds}
while time.process_time() < end:
    words = Counter(re.findall(r"\\w+", text))
    json.loads(json.dumps(sorted(words.items(), key=lambda each: -each[1])))
"""
CPP = """
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
int main(int, char **words)
{
    std::map<std::string, std::vector<int>> seen;
    std::unordered_map<int, std::wstring> wide;
    for (std::string line; std::getline(std::cin, line);)
        seen[std::regex_replace(line, std::regex(words[1]), "")].push_back(line.size());
    for (auto &[key, sizes] : seen)
        std::stable_sort(sizes.begin(), sizes.end());
    return std::regex_search(wide[0], std::wregex(L"a"));
}
"""
PIPELINE = "ls -l /usr/lib | sort | head -20 | wc -l; echo $n | sed s/1/2/ | grep -c 2"


def repeated(times, script):
    return ["sh", "-c", f"n=0; while [ $n -lt {times} ]; do {script}; n=$((n+1)); done >/dev/null"]


def lua(folder):
    return [unwinding.build_lua("x86-64", "-O2"), tools.PROGRAMS / "unwind/work.lua", 5000]


def cc1plus(folder):
    (folder / "work.cc").write_text(CPP)
    return ["g++", "-O2", "-S", "-o", "/dev/null", folder / "work.cc"]


def gofmt(folder):
    root = tools.run("go", "env", "GOROOT").stdout.strip()
    return ["sh", "-c", f"{shutil.which('gofmt')} -l {root}/src/go/ {root}/src/runtime/ "
            f"{root}/src/syscall/ {go.real_sources()}/ >/dev/null 2>&1; true"]


# Each gives a command, and may put files into the folder.
WORKLOADS = {
    "sqlite3": lambda folder: repeated(16, f"sqlite3 :memory: <{tools.PROGRAMS}/job.sql"),
    "Lua": lua,
    "Python": lambda folder: ["/usr/bin/python3", "-c", PYTHON.format(seconds=5)],
    "cc1plus": cc1plus,
    "gofmt": gofmt,
    "pipelines": lambda folder: repeated(600, PIPELINE),
}
