# `make bench` runs every tests/bench/bench_TOPIC.py, and `make bench BENCH=TOPIC` that one.

BENCH ?= $(patsubst tests/bench/bench_%.py,%,$(wildcard tests/bench/bench_*.py))

.PHONY: bench
bench: all
	@status=0; for topic in $(BENCH); do \
		echo "== $$topic"; \
		PYTHONPATH=tests /usr/bin/python3 tests/bench/bench_$$topic.py || status=1; \
	done; exit $$status

# `make soak` records a busy board over a bad line for this long.
SOAK_SECONDS ?= 600

.PHONY: soak
soak: all
	@PYTHONPATH=tests /usr/bin/python3 tests/bench/soak.py $(SOAK_SECONDS)
