# Each target sets up what it needs in .venv. Only Python, make and a C++20 compiler are assumed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip --quiet --disable-pip-version-check
SOURCES := pyproject.toml CMakeLists.txt $(wildcard models/*.safetensors) \
	$(shell find cpp cuda python -type f ! -name '*.pyc')
CPP := $(shell find cpp cuda python tests examples benchmarks -name '*.[ch]pp' -o -name '*.[ch]' -o -name '*.cu*')
# Expanded only when a recipe runs, once the tools are installed.
JSON = $(shell "$(BIN)/python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")
CMAKE = PATH="$(BIN):$$PATH" cmake
CPP_BUILD ?= build/cpp

.PHONY: demo test build-cpp test-cpp test-gpu lint format bench test-bench soak torch clean

demo: $(VENV)/installed
	"$(BIN)/usbone" demo --output build/demo --force
	@echo "The command is $(VENV)/bin/usbone. To call it as usbone, run: . $(VENV)/bin/activate"

test: $(VENV)/extra-test
	"$(BIN)/python" -m pytest

# The tests of network training are skipped without PyTorch, which is large: make torch test
TORCH ?= torch
torch: $(VENV)/pyvenv.cfg
	$(PIP) install "$(TORCH)"

# Both GPU backends against the CPU, compute-sanitizer and the GPU benchmarks. Needs nvcc 13.
test-gpu: $(VENV)/extra-test-cuda torch
	$(MAKE) build-cpp CPP_OPTIONS=-DUSBONE_CUDA=ON
	PATH="$(BIN):$$PATH" CPP_BUILD=$(CPP_BUILD) .ci/gpu

# The C++ library alone. Its tests need doctest (Debian: doctest-dev).
build-cpp: $(VENV)/tools
	$(CMAKE) -S . -B $(CPP_BUILD) -G Ninja -DUSBONE_TESTS=ON -DUSBONE_WERROR=ON \
		-DCMAKE_PREFIX_PATH="$(JSON)" $(CPP_OPTIONS)
	$(CMAKE) --build $(CPP_BUILD)

test-cpp: build-cpp
	"$(BIN)/ctest" --test-dir $(CPP_BUILD) --output-on-failure

lint: $(VENV)/extra-lint $(VENV)/tools torch
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/clang-format" --dry-run --Werror $(CPP)
	$(CMAKE) -S . -B build/lint -G Ninja -DUSBONE_PYTHON=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
		-DPython_EXECUTABLE="$(BIN)/python" -DCMAKE_PREFIX_PATH="$(JSON)" --log-level=WARNING
	"$(BIN)/python" .ci/tidy.py build/lint

format: $(VENV)/extra-lint
	"$(BIN)/ruff" format .
	"$(BIN)/clang-format" -i $(CPP)

# Every job beside its peers, as they come and then held to each of BENCH_HELD that the CPU has.
BENCH_OPTIONS ?= --sizes all --threads 1,2
BENCH_HELD ?= avxvnni avx2
RESULTS := build/benchmarks
bench: $(VENV)/peers
	rm -rf $(RESULTS) && mkdir -p $(RESULTS)
	"$(BIN)/python" -m pytest benchmarks $(BENCH_OPTIONS) --benchmark-json $(RESULTS)/0-best.json
	for isa in $(BENCH_HELD); do \
		"$(BIN)/python" -m pytest benchmarks $(BENCH_OPTIONS) --isa $$isa \
			--ignore benchmarks/test_commands.py --benchmark-json $(RESULTS)/$$isa.json || exit; \
	done
	"$(BIN)/python" benchmarks/report.py $(RESULTS)/*.json -o $(RESULTS)/ratios.png

# Each benchmark once, untimed.
test-bench: $(VENV)/peers
	"$(BIN)/python" -m pytest benchmarks --benchmark-disable

# The core's limits, and 100,000 frames from C++.
soak: $(VENV)/extra-bench
	$(CMAKE) -S benchmarks/cpp -B build/soak -G Ninja -DCMAKE_BUILD_TYPE=Release \
		-Dusbone_DIR="$$("$(BIN)/usbone" info --cmake-dir)"
	$(CMAKE) --build build/soak
	build/soak/peak
	"$(BIN)/python" benchmarks/frames.py build/soak/frames
	build/soak/soak build/soak/frames 512 100000

clean:
	rm -rf build $(VENV)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/tools: pyproject.toml | $(VENV)/pyvenv.cfg
	$(PIP) install cmake ninja scikit-build-core pybind11 nlohmann-json
	touch $@

# Installs $(1). Of all that pip says, it shows the compiler's progress, and the rest if it fails.
define install
	@mkdir -p build && rm -f build/failed && echo "Installing $(1) in $(VENV); the first time takes minutes."
	@{ PATH="$(BIN):$$PATH" "$(BIN)/python" -m pip install --verbose --no-build-isolation \
		--config-settings=build-dir=build/wheel "$(1)" 2>&1 || touch build/failed; } | \
		tee build/install.log | while read -r step rest; do \
			case "$$step" in \[[0-9]*/*\]) printf '\rCompiling %s ' "$$step";; esac; \
		done; echo
	@if [ -e build/failed ]; then cat build/install.log; exit 1; fi
endef

$(VENV)/installed: $(VENV)/tools $(SOURCES)
	$(call install,.)
	touch $@

$(VENV)/extra-%: $(VENV)/tools $(SOURCES)
	$(call install,.[$*])
	touch $@ $(VENV)/installed

# OpenVINO comes without its dependencies, to leave its telemetry package out.
$(VENV)/peers: $(VENV)/extra-bench
	$(PIP) install --no-deps openvino
	touch $@
