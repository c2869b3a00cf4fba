TARGET := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
TOOLS := $(TARGET)/tools
export PATH := $(PATH):$(TOOLS)/bin

.PHONY: demo test test-full bench lint tools

demo:
	cargo build --release --locked
	@$(patsubst $(CURDIR)/%,%,$(TARGET))/release/tiltyard demo

test: lint
	cargo test --workspace --locked --no-fail-fast

test-full: lint
	@scripts/install-model-server.sh "$(TOOLS)"
	cargo test --workspace --locked --no-fail-fast -- --include-ignored

bench: tools
	cargo bench --workspace --locked --no-fail-fast --bench '*'

lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	scripts/lint-scripts.sh

tools:
	@scripts/install-test-tools.sh "$(TOOLS)"
