TARGET := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
TOOLS := $(TARGET)/tools
export PATH := $(PATH):$(TOOLS)/bin:$(TOOLS)/deny/bin

.PHONY: demo wheel test test-full faults bench fuzz lint tools

demo:
	cargo build --release --locked
	@$(patsubst $(CURDIR)/%,%,$(TARGET))/release/tiltyard demo

wheel:
	scripts/build-wheel.sh --release --out "$(TARGET)/wheels"

test: lint
	cargo test --workspace --locked --no-fail-fast

test-full: lint
	@scripts/install-model-server.sh "$(TOOLS)"
	cargo test --workspace --locked --no-fail-fast -- --include-ignored

SEED = 1
COUNT = 1008
faults:
	FAULTS_SEED=$(SEED) FAULTS_COUNT=$(COUNT) FAULTS_ONLY=$(ONLY) \
		cargo test --workspace --locked --test cli -- faults::many --ignored --nocapture

# ONLY='peers tap' does only the work whose title holds these words.
bench: tools
	@scripts/install-peers.sh "$(TOOLS)"
	cargo bench --workspace --locked --no-fail-fast --bench $(if $(ONLY),programs -- $(ONLY),'*')

fuzz:
	scripts/fuzz.sh "$(TARGET)/fuzz" $(ONLY)

lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	scripts/lint-scripts.sh

tools:
	@scripts/install-test-tools.sh "$(TOOLS)"
