# Every folder with a go.mod. Each is linted on its own.
MODULES := $(patsubst %/,%,$(dir $(wildcard go.mod */go.mod lab/*/go.mod)))

GOLANGCI_LINT_VERSION := 2.12.2
# With none on the PATH, the go command builds the pinned one.
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION))

.PHONY: baselines bench build charts demo dist lab picture lab-binaries test test-root test-lab test-provider test-pulumi test-real sweep fuzz lint

# Slipway loads no kustomize plug-in, and without their loader the linker drops a quarter of the program.
TAGS := kustomize_disable_go_plugin_support

build:
	go build -tags $(TAGS) -o bin/slipway ./cmd/slipway

# Writes archives, the agent's image, checksums and a krew manifest to dist/. docs/install.md describes the variables.
dist:
	go run ./internal/cmd/dist -tags $(TAGS) -version '$(VERSION)' -platforms '$(PLATFORMS)' -url '$(DIST_URL)'

# Installs cert-manager with an issuer and a certificate on a throw-away cluster.
demo: lab-binaries build
	cd lab && go run ./cmd/demo ../bin/slipway

# Draws the README's picture from a run of the demo.
picture: lab-binaries build
	cd lab && go run ./cmd/demo ../bin/slipway | go run ./cmd/picture > ../bin/demo.svg
	mv bin/demo.svg docs/demo.svg

# Runs a cluster until Ctrl-C.
lab:
	cd lab && go build -o ../bin/lab ./cmd/lab
	bin/lab up -kubeconfig bin/kubeconfig

# Apart from the tests, so that a first build shows its progress and uses none of their time.
lab-binaries:
	@echo "Compiling the lab; with an empty Go cache this is silent for a few minutes."
	cd lab && go run ./cmd/lab build

# The provider's tests mostly wait, so they run beside the root module's. The lab's need the whole machine.
test:
	$(MAKE) -j2 test-root test-provider
	$(MAKE) test-lab

# The properties draw the same cases in every run of these. `make sweep` draws new ones.
test-root test-lab: export RAPID_SEED ?= 1

# Tests make Git repositories. Under a Git hook, these would lead their commits into this one.
unexport GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE

# These packages' tests mostly compute on one goroutine, or start the command hundreds of times, and the race detector
# makes them many times slower. Where they do run concurrently, as the parser's workers, the other packages' tests
# reach them. `make sweep` runs them all with it.
COMPUTING := /(slipway|certmanager|internal/(baseline|cli|crd|diagnose|export|manifest|plan|ready|validate))$$
# Under the race detector, each test binary and each command of a script would sleep a second as it exits.
test-root sweep: export GORACE ?= atexit_sleep_ms=0
test-root:
	go test -race $$(go list ./... | grep -Ev '$(COMPUTING)')
	go test $$(go list ./... | grep -E '$(COMPUTING)')

test-lab: lab-binaries
	cd lab && go test -count 1 -timeout 40m ./...

# Drives the Pulumi provider over its gRPC protocol.
test-provider: lab-binaries
	cd pulumi && go test -count 1 -parallel 4 ./...

# Runs the provider under Pulumi's own command line, which takes too long to compile for every CI run.
test-pulumi: lab-binaries
	cd pulumi && go test -count 1 -timeout 1h -v -run '^TestPulumi' ./e2e -pulumi

# Takes real add-ons through their life, one at a time. It needs Linux, and first compiles each from its Go module.
REAL_FLAGS ?=
test-real: lab-binaries
	cd lab && go test -count 1 -timeout 4h -v ./real -real $(REAL_FLAGS)

# Rewrites the generated pages and schemas, and records additions in api/. A break needs ALLOW_BREAK=1.
baselines:
	go test ./internal/config ./internal/diagnose -run 'Schema|Manual' -update
	cd pulumi && go test ./internal/provider -run Schema -update
	go test ./internal/report -run Shapes -update
	go test ./internal/cli ./internal/baseline -run 'Baseline|Manual' -update

# The long forms of the tests that `make test` only samples.
sweep: lab-binaries
	go test -race ./...
	go test -count 1 ./internal/export -sweep
	cd lab && go test -count 1 -timeout 4h ./e2e -sweep
	cd lab && go test -count 1 -timeout 2h -race ./e2e

# Measures Slipway beside kubectl, Helm, Flux's library and a floor. `bin/bench -h` lists the flags.
BENCH_FLAGS ?=
bench: lab-binaries build
	cd lab && go build -o ../bin/ ./cmd/bench ./internal/cmd/floor ./internal/cmd/fluxapply ./internal/cmd/meter
	@bash .ci/bench $(BENCH_FLAGS)

# Takes each Helm chart in the folder CHARTS through its life on the lab. `bin/charts -h` lists the flags.
CHARTS_FLAGS ?=
charts: lab-binaries build
	cd lab && go build -o ../bin/ ./cmd/charts
	@. .ci/tools.sh && bin/charts -charts '$(CHARTS)' $(CHARTS_FLAGS)

# Fuzzes every Fuzz function of every module in turn. What fails is written to the package's
# testdata/fuzz folder; once committed, it is a case of `make test`. Only Slipway's own packages
# are instrumented: `go test -fuzz` would compile all of Kubernetes and Helm a second time.
FUZZ_TIME ?= 20s
FUZZ_FLAGS ?=
fuzz:
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' . | sort | while IFS=': ' read -r file _ name; do \
		echo "$$name in $$file"; cd "$(CURDIR)/$$(dirname "$$file")"; \
		go test -c -vet=off -gcflags='github.com/slipway-k8s/slipway/...=-d=libfuzzer' -o "$(CURDIR)/bin/fuzz.test"; \
		"$(CURDIR)/bin/fuzz.test" -test.run '^$$' -test.fuzz "^$$name\$$" -test.fuzzcachedir "$(CURDIR)/bin/fuzz/$$(dirname "$$file")" \
			-test.fuzztime $(FUZZ_TIME) -test.fuzzminimizetime 2s $(FUZZ_FLAGS); \
	done

# go vet compiles each package and its tests, so it is the compiler's check too.
lint:
	@set -e; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go vet ./... && $(GOLANGCI_LINT) run --config "$(CURDIR)/.golangci.yml" ./...); \
	done
