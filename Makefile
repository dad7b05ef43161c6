TOOLS := .tools/conda/bin
WEB_TOOLS := .tools/web
HOST := $(shell rustc --print host-tuple)
EXPORTER := target/$(HOST)/release/cronjob-exporter
# The tests with real servers mostly wait, so more of them run at once than there are cores.
TEST_THREADS ?= 5

.PHONY: demo test lint bench dashboard-bench run-limits accuracy soak upgrade fuzz manifests tools test-tools release

demo: tools
	cargo build --locked --workspace
	target/debug/testbed --exporter target/debug/cronjob-exporter demo

test: test-tools
	cargo test --locked --features real-servers -- --test-threads=$(TEST_THREADS)

lint: test-tools
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --locked --workspace --all-targets --all-features -- --deny warnings
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target -- --deny warnings
	$(TOOLS)/cargo-deny --locked check --hide-inclusion-graph bans licenses sources
	$(TOOLS)/shellcheck .ci/run scripts/*
	$(TOOLS)/actionlint -shellcheck $(TOOLS)/shellcheck
	$(WEB_TOOLS)/bin/biome ci --error-on-warnings src/web
	$(WEB_TOOLS)/bin/node $(WEB_TOOLS)/lib/node_modules/typescript/bin/tsc

# KSM is the path of a kube-state-metrics 2.18 binary. It is optional for bench.
bench accuracy: release
	target/testbed/testbed --exporter $(EXPORTER) $@ $(if $(KSM),--ksm $(KSM)) $(ARGS)

soak dashboard-bench run-limits: release
	target/testbed/testbed --exporter $(EXPORTER) $@ $(ARGS)

# FROM is the path of a binary of release 0.1.0.
upgrade: release
	target/testbed/testbed --exporter $(EXPORTER) $@ --from $(FROM)

fuzz:
	scripts/fuzz

# The chart has copies, since Flux and `cp -r` lose symlinks.
manifests: tools
	cp dashboards/*.json deploy/helm/cronjob-exporter/files/dashboards/
	scripts/render-manifests >deploy/manifests/cronjob-exporter.yaml
	scripts/render-rules >alerts/cronjob-exporter.rules.yaml

# Static, as the image has it.
release: tools
	RUSTFLAGS="-C target-feature=+crt-static" cargo build --locked --release --target $(HOST)
	cargo build --locked --profile testbed --package testbed

tools:
	@scripts/install-tools

test-tools:
	@scripts/install-tools test
