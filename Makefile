# ONLY=<part of a name> narrows test-all, record and bench.
RJVM = target/release/rjvm
TEST = cargo test --locked --workspace

.PHONY: build run test test-all lint record bench dist docs warm-up start-order setup jdks

build: setup
	cargo build --locked --release

# javac itself runs on rjvm.
run: build
	$(RJVM) -m jdk.compiler/com.sun.tools.javac.Main -d target/classes examples/Hello.java
	$(RJVM) -cp target/classes Hello

test: setup
	scripts/setup python3=python3
	$(TEST)

# Every fixture in every mode on every JDK, then the release build with real tools.
# Naming the hosts test also builds libjvm.so, which JPype loads.
test-all: jdks
	scripts/setup tools
	$(TEST) -- --include-ignored $(ONLY)
	$(TEST) --release --test dispatch --test hosts --test thorough -- $(ONLY)

lint:
	scripts/setup shellcheck=shellcheck npx=npm
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	@# --all-targets leaves out these two. Naming a library spares the build of libFuzzer, as nothing is linked.
	CUSTOM_LIBFUZZER_PATH=/dev/null cargo clippy --locked --workspace --features rjvm-fuzz/guided \
		--test thorough --bin guided -- -D warnings
	npx --yes --package typescript@5.9.3 tsc --project inspect/page
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings inspect/page/charts.js
	shellcheck .ci/run scripts/* tests/launcher/programs/build.sh

# Writes HotSpot's results beside the fixtures.
record: jdks
	RECORD=1 $(TEST) --test conformance -- $(ONLY)

bench: setup
	cargo bench --locked --bench compare -- $(ONLY)

dist: setup
	cargo build --locked --release --workspace
	scripts/dist $(RJVM) target/release/libjvm.so target/dist

# Rewrites docs/options.md from the option tables.
docs:
	RECORD=1 cargo test --locked -p rjvm-options --test reference

# Rebuilds the jar that warms the boot image.
warm-up: jdks
	scripts/warm-up

# Lists anew the functions that the linker puts together for start-up.
start-order: build
	scripts/start-order $(RJVM)

setup:
	@scripts/setup

jdks:
	@scripts/setup jdks
