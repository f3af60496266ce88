# The benchmark targets, which docs/asv.md explains. The Makefile gives BIN and READY.

BENCH ?= .
COMMITS ?= HEAD^!
BASE ?= HEAD~1
NEW ?= HEAD
ASV_FLAGS ?=
SAVED ?= baseline
SLOWER ?=

ASV = $(BIN)/asv
ASV_PICK = --show-stderr --bench '$(value BENCH)' $(ASV_FLAGS)
PYTEST_BENCHMARK = $(BIN)/pytest tests/benchmarks --benchmark-only --benchmark-enable --benchmark-sort=name \
	--benchmark-time-unit=ms --benchmark-columns=min,median,iqr,rounds

.PHONY: asv asv-machine asv-continuous asv-preview asv-quick asv-smoke benchmark-save benchmark-compare

asv: asv-machine
	$(ASV) run $(ASV_PICK) '$(COMMITS)'
	$(ASV) publish

asv-machine: $(READY)
	$(ASV) machine --yes > /dev/null

asv-continuous: asv-machine
	$(ASV) continuous $(ASV_PICK) '$(BASE)' '$(NEW)'

asv-preview: $(READY)
	$(ASV) publish
	$(ASV) preview

# asv keeps its machine file in the home directory, and has no option for another path.
asv-quick asv-smoke: ASV = env -u XDG_CACHE_HOME -u XDG_CONFIG_HOME HOME='$(CURDIR)/.asv/home' $(BIN)/asv
asv-smoke: BENCH = iris.*(optuna|halving-random|fast|plain)\W\)|optuna\W, 15|\(10000\)|Report
asv-quick asv-smoke: $(READY)
	mkdir -p .asv/home
	$(ASV) machine --yes > /dev/null
	$(ASV) run --python=same --quick --dry-run $(ASV_PICK)

benchmark-save: $(READY)
	mkdir -p .benchmarks
	$(PYTEST_BENCHMARK) --benchmark-json='.benchmarks/$(SAVED).json'

benchmark-compare: $(READY)
	test -s '.benchmarks/$(SAVED).json' || { echo 'Nothing is saved as $(SAVED). Run: make benchmark-save'; exit 1; }
	$(PYTEST_BENCHMARK) --benchmark-compare='$(CURDIR)/.benchmarks/$(SAVED).json' \
		$(if $(SLOWER),--benchmark-compare-fail='min:$(SLOWER)')
