# Every target does its own set-up: the environment, then CMake, then the build.
BUILD ?= build
ENV_DIR ?= $(CURDIR)/.env
PRESET ?= default
CMAKE_FLAGS ?=
PREFIX ?= $(HOME)/.local
PYTHON ?= python3
FUZZ_SECONDS ?= 60

TOOLS := $(ENV_DIR)/bin
# Where cmake/cuda.cmake looks for it.
NVCC := $(shell command -v $(firstword $(CUDACXX) nvcc)) \
    $(wildcard $(addsuffix /bin/nvcc,$(CUDA_HOME) $(CUDA_PATH) /usr/local/cuda))
ENVIRONMENTS := $(ENV_DIR)/environment.yml $(if $(strip $(NVCC)),$(ENV_DIR)/nvcc-host/environment-nvcc.yml)

.PHONY: all test sanitize fuzz demo install package wheel bench bundle lint format clean

all: $(BUILD)/build.ninja
	$(TOOLS)/cmake --build $(BUILD)

test: all
	$(TOOLS)/cmake --build $(BUILD) --target tests
	$(TOOLS)/ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j 2

sanitize:
	$(MAKE) PRESET=address BUILD=$(BUILD)/address test
	$(MAKE) PRESET=thread BUILD=$(BUILD)/thread test

fuzz:
	$(MAKE) PRESET=fuzz BUILD=$(BUILD)/fuzz $(BUILD)/fuzz/build.ninja
	scripts/fuzz.sh $(TOOLS)/cmake $(BUILD)/fuzz $(FUZZ_SECONDS) $(TARGETS)

demo: all
	examples/demo.sh $(BUILD)/rtlens $(BUILD)/demo

install: all
	$(TOOLS)/cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all
	$(TOOLS)/cmake -P $(BUILD)/package.cmake

wheel: all
	RTLENS_BUILD=$(BUILD) $(TOOLS)/python -B -m hatchling build --target wheel --directory $(BUILD)

bench: all
	$(TOOLS)/cmake --build $(BUILD) --target test_features_tokenizer test_features_bm25
	$(PYTHON) bench/compare.py --rtlens $(BUILD)/rtlens $(PARTS)

bundle: all
	$(TOOLS)/cmake --build $(BUILD) --target rtlens_trainer rtlens_profile
	bench/bundle.sh $(BUILD) $(ENV_DIR)

lint: all
	scripts/lint.sh $(BUILD) $(TOOLS)

format: $(ENV_DIR)/environment.yml
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cu' '*.cuh' '*.cpp' | xargs $(TOOLS)/clang-format -i

clean:
	rm -rf $(BUILD)

$(ENV_DIR)/environment.yml: environment.yml
	cmp -s $< $@ || scripts/create-environment.sh $< $(@D)
	cp $< $@

$(ENV_DIR)/nvcc-host/environment-nvcc.yml: environment-nvcc.yml $(ENV_DIR)/environment.yml
	cmp -s $< $@ || scripts/create-environment.sh $< $(@D)
	cp $< $@

# --fresh, because a new environment has new compilers at the old paths.
$(BUILD)/build.ninja: $(ENVIRONMENTS)
	ENV_DIR=$(ENV_DIR) $(TOOLS)/cmake --fresh --preset $(PRESET) -B $(BUILD) $(CMAKE_FLAGS)
