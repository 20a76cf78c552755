GO ?= go
GOLANGCI_LINT ?= golangci-lint
TESTFLAGS ?=
BENCH ?= .
# Flags of the programs under bench/, which name the peers to run beside ours.
GATEWAY_BENCH ?=
RELAY_BENCH ?=
DECK_BENCH ?=
YJS_BENCH ?=
# Without VERSION, `lanyard --version` prints what Go records from the repository.
VERSION ?=
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
LDFLAGS := $(if $(VERSION),-s -w -X github.com/lanyard-sso/lanyard/internal/version.release=$(VERSION))
PEERS := e2e/peers/node_modules/.package-lock.json

.PHONY: release web build demo test race bench lint peers

# Writes bin/lanyard.
build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '$(LDFLAGS)' -o bin/ ./cmd/lanyard

# Writes web/dist/lanyard.wasm. A build that follows embeds it, and so has the room page.
web:
	$(GO) run ./web/build

# Writes an archive for each of TARGETS, and SHA256SUMS, to dist. It needs VERSION.
release: web
	$(GO) run ./internal/release -version '$(VERSION)' -ldflags '$(LDFLAGS)' -targets '$(TARGETS)'

# Plays the story, then opens the console and keeps serving. DEMOFLAGS=--once exits instead.
demo: web
	@$(MAKE) --no-print-directory build
	@bin/lanyard demo --open $(DEMOFLAGS)

# A test that needs a missing program skips, or fails if CI=true. The end-to-end
# tests run a built binary, which Go's test cache cannot see: hence -count=1.
test: $(if $(shell command -v npm),$(PEERS))
	$(GO) test -count=1 $(TESTFLAGS) ./...
	$(GO) test -C charts/test -count=1 $(TESTFLAGS) ./...

# The simulation and the concurrent packages, under the race detector.
race:
	$(GO) test -race -short -count=1 $(TESTFLAGS) ./replica/... ./client/... ./relay/... ./gateway/... ./admin-ui ./internal/sqldb ./internal/server ./internal/demo

bench:
	$(GO) test -p 1 -timeout 1h -run '^$$' -bench '$(BENCH)' -benchmem ./...
	$(GO) run ./bench/gateway $(GATEWAY_BENCH)
	$(GO) run ./bench/relay $(RELAY_BENCH)
	$(GO) run ./bench/deck $(DECK_BENCH)
	$(if $(YJS_BENCH),$(GO) run ./bench/yjs $(YJS_BENCH))

lint:
	$(GOLANGCI_LINT) run ./...
	cd charts/test && $(GOLANGCI_LINT) run ./...

# The JavaScript programs that tests run Lanyard against.
peers: $(PEERS)

$(PEERS): e2e/peers/package.json e2e/peers/package-lock.json
	cd e2e/peers && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
