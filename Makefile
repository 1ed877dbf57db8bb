# sudo make experiment [CONFIG=file] [OUT=dir]
CONFIG = experiments/default.yaml
OUT =
# They reach the shell as variables, so that a path may hold any character.
override CONFIG := $(value CONFIG)
override OUT := $(value OUT)
export CONFIG OUT

# Under sudo, root must leave no files of its own in the checkout.
export PYTHONDONTWRITEBYTECODE = 1
AS_CALLER = scripts/as-caller
PQSHAKE = .venv/bin/pqshake

.PHONY: experiment build build-cluster build-dev retired nginx smoke smoke-all bench test test-rust test-netem lint figures
.NOTPARALLEL:

experiment: build
	@$(PQSHAKE) run "$$CONFIG" $${OUT:+--out "$$OUT"}

build:
	@scripts/install-system-packages
	@$(AS_CALLER) scripts/build run

build-cluster: build
	@$(AS_CALLER) scripts/build cluster

build-dev: build-cluster
	@$(AS_CALLER) scripts/build notebooks dev

retired: build
	@for recipe in liboqs-0.7.1 liboqs-0.4.0 pqclean-r2; do $(AS_CALLER) scripts/build-native $$recipe || exit; done
	@if $(AS_CALLER) go version >/dev/null 2>&1; then $(AS_CALLER) scripts/build-native csidh; fi

# Its OpenSSL is also the independent peer of the tests.
nginx:
	@$(AS_CALLER) scripts/fetch-from-conda-forge nginx 'nginx>=1.29' openssl=3.5

smoke: build
	@scripts/smoke experiments/smoke.yaml

smoke-all: retired
	@scripts/smoke-all

bench: build
	@.venv/bin/python harness/bench/bench.py $(if $(FULL),--full) $(ONLY)

test-rust: build
	$(AS_CALLER) cargo test --release --locked --quiet

test: build-dev retired test-rust
	@scripts/install-system-packages test
	@if $(AS_CALLER) micromamba --version >/dev/null 2>&1; then $(MAKE) --silent nginx; fi
	.venv/bin/pytest

# Importing is slow in the guest, so it collects only the files that take the `link` fixture.
LINK_TESTS = emulation/tests harness/tests/test_handshakes.py harness/tests/test_oracle.py

# SHORT=1 runs the form that CI does.
test-netem: build-dev
	@scripts/install-system-packages qemu
	scripts/in-netem-guest .venv/bin/pytest -p no:xdist -k netem $(LINK_TESTS) $(if $(SHORT),-m short)

lint: build-dev
	@scripts/install-system-packages lint
	$(AS_CALLER) .venv/bin/ruff format --check
	$(AS_CALLER) .venv/bin/ruff check
	$(AS_CALLER) .venv/bin/mypy
	$(AS_CALLER) cargo fmt --check
	$(AS_CALLER) cargo clippy --release --locked --all-targets --quiet -- --deny warnings

figures: build
	rm -rf results/figures
	@for name in default kemtls; do $(PQSHAKE) run experiments/$$name.yaml --out results/figures/$$name || exit; done
	$(AS_CALLER) .venv/bin/python docs/draw_figures.py results/figures
