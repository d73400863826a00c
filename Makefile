# A thin front to CMake, pytest and the scripts. docs/development.md explains the goals.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)
TARGETS ?= common
CCACHE := $(if $(shell command -v ccache),-DCMAKE_C_COMPILER_LAUNCHER=ccache)

# $(call build,FOLDER,CMAKE-OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) && cmake --build $(1)
# $(call unit,FOLDER,SANITIZERS). TSan cannot map its shadow under some kernels' wide ASLR.
unit = $(call build,$(1),-DQTRAIL_TESTS=ON -DQTRAIL_SANITIZE=$(2) $(CCACHE)) && \
	$(if $(findstring thread,$(2)),$(NO_ASLR)) \
	ctest --test-dir $(1) --output-on-failure --no-tests=error --timeout 300 -j $(JOBS)
NO_ASLR = $(shell setarch -R true 2>/dev/null && echo setarch -R)

.PHONY: all deps demo test test-all test-deps unit sanitize e2e lint format bench clean
.NOTPARALLEL:

all:
	@scripts/deps.sh build
	@$(call build,build)

deps:
	scripts/deps.sh build qemu demo lint test test-all bench

demo: all
	@scripts/deps.sh qemu demo
	@examples/demo/run.sh

test: lint unit sanitize e2e

test-all:
	scripts/deps.sh test-all
	$(MAKE) --no-print-directory test TARGETS=all

test-deps:
	@scripts/deps.sh build qemu lint test

unit: test-deps
	$(call unit,build)

sanitize: test-deps
	$(call unit,build-asan,address$(comma)undefined)
	$(call unit,build-tsan,thread)

e2e: test-deps
	$(call build,build,-DQTRAIL_TESTS=ON)
	$(PYTHON) -m pytest -n $(JOBS) --targets $(TARGETS) $(PYTEST_ARGS)

lint:
	@scripts/deps.sh build lint
	@cmake -S . -B build -G Ninja --log-level=WARNING -DQTRAIL_TESTS=ON
	PYTHON=$(PYTHON) scripts/lint.sh

format:
	scripts/lint.sh --format

bench: all
	@scripts/deps.sh qemu bench
	$(PYTHON) -m bench $(BENCH_ARGS)

clean:
	rm -rf build build-asan build-tsan

comma := ,
