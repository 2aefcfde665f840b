export CGO_ENABLED ?= 0

GO        ?= go
TESTFLAGS ?=
FAULTS    ?= 500
FUZZTIME  ?= 30s
PEERS     ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/twine-bench/peers

CHAOS = $(GO) test ./command/e2e/chaos -tags chaos -timeout 0 -count 1 -v $(TESTFLAGS) -seed $(or $(SEED),0) -keep '$(abspath $(KEEP))'
# These start no goroutine, or only drive other processes.
NO_RACE = /(command/(bench|compattest|e2e|simtest)|fsm/(broker|fit|root|shard)|server/(allocator|promise)|structs/(expression|jobspec)|website)(/|$$)

.PHONY: build dev test race lint planted chaos chaos-planted fuzz soak bench bench-scale website clean

## build: make bin/twine
build:
	$(GO) build -o bin/twine .

## dev: run a cluster on loopback with an example job, until Ctrl-C
dev: build
	@exec bin/twine agent -dev website/examples/hello.hcl

## test: run all tests; one that needs root or another program skips and says so
test:
	$(GO) test -timeout 30m $(TESTFLAGS) ./...

## race: run the unit tests, and a cluster under faults, with the race detector, which needs a C compiler
race:
	CGO_ENABLED=1 $(GO) test -race -short -timeout 30m $(TESTFLAGS) $$($(GO) list ./... | grep -Ev '$(NO_RACE)')
	CGO_ENABLED=1 $(GO) build -race -o bin/twine-race .
	TWINE_E2E_BINARY=$(CURDIR)/bin/twine-race $(CHAOS) -run '^TestChaos$$' -faults 28

## lint: check the source, also as it builds for macOS and Windows; page scripts need npm
lint:
	cd server/ui && npm ci --silent --ignore-scripts && npm run --silent check
	$(GO) vet ./...
	GOOS=darwin $(GO) vet .
	GOOS=windows $(GO) vet .
	$(GO) mod tidy -diff
	golangci-lint run ./...
	cd command/bench/peers && $(GO) vet . && $(GO) mod tidy -diff && golangci-lint run .

## planted: plant bugs in the source, one at a time, and have the simulator catch each
planted:
	$(GO) test -timeout 20m -tags planted -run Planted $(TESTFLAGS) ./command/simtest

## chaos: run a real cluster under random faults, as root; SEED deals those of an earlier run, and KEEP names a directory for its records
chaos:
	$(CHAOS) -run '^TestChaos$$' -faults $(FAULTS)

## chaos-planted: plant bugs in the source, one at a time, and have such a run catch each
chaos-planted:
	$(CHAOS) -run Planted -faults $(FAULTS)

## fuzz: run each fuzz test for FUZZTIME; "make test" runs only their seeds
fuzz:
	@set -e; grep -rHo --include '*_test.go' '^func Fuzz[A-Za-z]*' . | while read -r found name; do \
		echo "$${found%/*} $$name"; \
		$(GO) test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) $(TESTFLAGS) "$${found%/*}"; \
	done

## soak: run the simulator on many more seeds
soak:
	$(GO) test -timeout 0 -run Seeds ./command/simtest -seeds 20000

## bench: give Twine, Nomad and Kubernetes the same work; the peers are installed with micromamba
bench: $(PEERS)/bin/nomad
	$(GO) run ./command/bench place -peers $(PEERS)/bin

# Nomad from 1.7 is not open source.
$(PEERS)/bin/nomad:
	micromamba create -q -y -p $(PEERS) -c conda-forge nomad=1.6.3 kubernetes-server=1.34.3 etcd=3.4.16

## bench-scale: measure a million simulated machines in 20 shards, and a tenth of that
bench-scale:
	$(GO) run ./command/bench scale

## website: make the manual a static site in bin/website, and check its links
website:
	rm -rf bin/website
	$(GO) run ./website/generate bin/website

include command/packaging/release.mk

## clean: remove what build made
clean:
	rm -rf bin
