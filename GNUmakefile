export CGO_ENABLED ?= 0

GO        ?= go
TESTFLAGS ?=

.PHONY: build dev test race lint planted soak bench clean

## build: make bin/twine
build:
	$(GO) build -o bin/twine .

## dev: run a cluster on loopback with an example job, until Ctrl-C
dev: build
	@exec bin/twine agent -dev website/examples/hello.hcl

## test: run all tests; one that needs root or another program skips and says so
test:
	$(GO) test -timeout 20m $(TESTFLAGS) ./...

## race: run the tests of the concurrent packages under the race detector, which needs a C compiler
race:
	CGO_ENABLED=1 $(GO) test -race -short -timeout 20m $(TESTFLAGS) ./fsm ./server ./server/consensus ./api/... ./agent ./agent/stream

## lint: check the source, also as it builds for macOS and Windows
lint:
	$(GO) vet ./...
	GOOS=darwin $(GO) vet .
	GOOS=windows $(GO) vet .
	$(GO) mod tidy -diff
	golangci-lint run ./...

## planted: plant bugs in the source, one at a time, and have the simulator catch each
planted:
	$(GO) test -timeout 20m -tags planted -run Planted $(TESTFLAGS) ./command/simtest

## soak: run the simulator on many more seeds
soak:
	$(GO) test -timeout 0 -run Seeds ./command/simtest -seeds 20000

## bench: measure start latency and the agent's memory, with real processes
bench:
	$(GO) run ./command/bench

## clean: remove what build made
clean:
	rm -rf bin
