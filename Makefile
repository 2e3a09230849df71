# `make` builds build/gpumeter. CONTRIBUTING.md describes the other targets.
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 120
PYTEST = .tools/venv/bin/pytest -n $(shell echo $$(($(JOBS) * 2)))
CHECKED = -DGPUMETER_TESTS=ON -DGPUMETER_WERROR=ON

# $(call build,FOLDER,CMAKE OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING $(2) >/dev/null && cmake --build $(1) -j $(JOBS) -- -s --no-print-directory
# $(call verify,FOLDER,PYTEST OPTIONS)
verify = (cd $(1)/tests && ctest --output-on-failure) && GPUMETER_BUILD=$(1) $(PYTEST) $(2)

.PHONY: all run tools checked lint format test test-plain test-asan test-tsan fuzz soak bench-fleet docs screenshots dashboards clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@scripts/install-npm
	@$(call build,build)

run: all
	@scripts/run $(ARGS)

tools:
	@scripts/install-packages build test
	@scripts/install-tools

checked: tools
	@$(call build,build,$(CHECKED))

lint: checked
	scripts/lint

format: tools
	scripts/lint --fix

test: lint test-plain test-asan test-tsan
	@$(MAKE) --no-print-directory fuzz FUZZ_SECONDS=2

test-plain: checked
	$(call verify,build)

test-asan: tools
	@$(call build,build-asan,$(CHECKED) -DGPUMETER_SANITIZE=address$(comma)undefined)
	$(call verify,build-asan,-m 'not once')

test-tsan: tools
	@$(call build,build-tsan,$(CHECKED) -DGPUMETER_SANITIZE=thread)
	$(call verify,build-tsan,-m threads)

fuzz: tools
	@$(call build,build-fuzz,-DCMAKE_C_COMPILER=clang -DGPUMETER_FUZZ=ON -DGPUMETER_SANITIZE=address$(comma)undefined)
	scripts/fuzz $(FUZZ_SECONDS) $(TARGETS)

soak: checked
	$(PYTEST) -m soak --soak -rP

bench-fleet: checked
	.tools/venv/bin/python -m bench.fleet $(ARGS)

docs: all
	build/gpumeter metrics --reference >docs/metrics.md

dashboards:
	@scripts/install-node-modules
	node deploy/grafana/generator/main.js

screenshots: all tools
	@scripts/install-packages screenshots
	PYTHONPATH=tests .tools/venv/bin/python scripts/page-screenshots.py

clean:
	rm -rf build build-*

comma := ,
