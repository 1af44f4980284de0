# The front door. Meson does the building.
PYTHON = /usr/bin/python3
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
NEED = scripts/install-packages

.PHONY: all fuzz arm64 demo test test-programs unit test-arm64 test-guests lint format bench install clean

all: build/build.ninja
	ninja -C build systrail

build/build.ninja:
	$(NEED) build
	meson setup build

# The library and its unit tests again, under ASan and UBSan, with the fuzz targets.
build/sanitize/build.ninja: | build/build.ninja
	CC=clang meson setup build/sanitize -Dtests=true -Dfuzz=true -Db_sanitize=address,undefined \
		-Db_lundef=false -Db_lto=false -Dwerror=true

# The same program for arm64, cross-compiled.
arm64: build/arm64/build.ninja
	ninja -C build/arm64 systrail

build/arm64/build.ninja:
	$(NEED) build arm64
	scripts/setup-arm64 build/arm64 -Dtests=true -Dwerror=true

demo: all
	build/systrail -c sh -c 'ls /etc/hostname /etc/no-such-file | wc -l'

test-programs: build/build.ninja
	$(NEED) build test
	meson configure build -Dtests=true -Dwerror=true
	ninja -C build

unit: test-programs
	$(MAKE) build/sanitize/build.ninja
	meson test -C build --print-errorlogs
	meson test -C build/sanitize --print-errorlogs

test: unit
	$(AS_ROOT) $(PYTHON) -B -m pytest -q tests/live

test-arm64: arm64
	$(NEED) test guests
	ninja -C build/arm64 all tests/unit/built-samples
	$(PYTHON) -B -m pytest -q tests/guest

test-guests: test-programs test-arm64
	$(NEED) guests
	tests/guest/run $(PYTHON) -B -m pytest -q -m 'not native_speed' tests/live

# FUZZ_SECONDS for each target.
FUZZ_SECONDS = 60
fuzz: unit
	for target in $$(find build/sanitize/tests/fuzz -maxdepth 1 -type f -executable); do \
		$$target -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=build/ || exit; \
	done

lint: test-programs
	$(NEED) lint
	scripts/lint

format:
	scripts/lint --fix

bench: test-programs
	$(NEED) bench
	$(AS_ROOT) unshare --mount $(PYTHON) -B bench/run.py $(SUITES)

PREFIX = /usr/local
install: build/build.ninja
	meson configure build --prefix $(PREFIX)
	meson install -C build

clean:
	rm -rf build
