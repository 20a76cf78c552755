//go:build unix

// Command gateway measures the server's CPU for one certificate request and for one
// whole OIDC login, beside the physical limits of the same run:
//
//	go run ./bench/gateway [-db postgres://…] [-workers 8] [-profile DIR]
//
// The gateway runs in a child process on loopback, and the identity provider in the
// parent. A row is printed only if every request succeeded and stored an event.
//
// A peer that runs on this machine takes turns with the gateway:
//
//	-step-ca https://127.0.0.1:9000 -step-ca-pid PID -step-ca-root root.pem -step-ca-identity leaf-and-key.pem
//	-dex http://127.0.0.1:5556/dex -dex-pid PID -dex-client bench
//
// Certificates are asked for over TLS, as step-ca's are. Dex needs the signer ES256,
// skipApprovalScreen, one connector that asks nothing (mockCallback), and a public
// client whose redirect URI is the issuer followed by /back.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func must[T any](value T, err error) T { return testorg.Must(value, err) }

// recordBytes is about what a certificate and its event store.
const recordBytes = 600

func main() {
	source := flag.String("db", "", "a postgres:// `URL` of an empty scratch database; the default is a temporary SQLite file")
	certificates := flag.Int("certificates", 4_000, "certificate requests in a run")
	logins := flag.Int("logins", 400, "logins in a run")
	only := flag.Int("workers", 0, "workers, each with one request in flight; the default is runs with 8, 1 and 64")
	profiles := flag.String("profile", "", "write the server's CPU profile of each run to this `folder`")
	stepCA, dex := peerFlags("step-ca", "a step-ca, whose renewal is compared with a certificate request"), peerFlags("dex", "a Dex's issuer, whose code flow is compared with a login")
	root := flag.String("step-ca-root", "", "the PEM `file` of step-ca's root")
	identity := flag.String("step-ca-identity", "", "a PEM `file` with a certificate from step-ca, its chain and its key")
	client := flag.String("dex-client", "bench", "the `id` of a public client of Dex")
	child := flag.Bool("serve", false, "be the server")
	flag.Parse()
	if *child {
		serve()
		return
	}
	if *certificates < 1 || *logins < 1 || *only < 0 || *only > people {
		fmt.Fprintf(os.Stderr, "need at least 1 certificate and 1 login, and at most %d workers\n", people)
		os.Exit(2)
	}
	if err := errors.Join(stepCA.check(), dex.check()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if stepCA.url != "" {
		stepCA.step = renewAt(stepCA.url, *root, *identity)
	}
	if dex.url != "" {
		dex.step = codeFlowAt(dex.url, *client)
	}
	workerCounts := []int{8, 1, 64}
	if *only > 0 {
		workerCounts = []int{*only}
	}
	dir := must(os.MkdirTemp("", "lanyard-bench"))
	defer os.RemoveAll(dir)
	if *source == "" {
		*source = filepath.Join(dir, "gateway.db")
	}

	o := startOrg(*source)
	defer o.gateway.Kill()
	fmt.Println("CPU µs       workers   each  (sign+verify)  allocations  p50 ms  p99 ms |  sign  verify  fsync")
	for _, work := range []job{{"certificate", *certificates, (*person).certify, stepCA}, {"login", *logins, (*person).logIn, dex}} {
		for _, workers := range workerCounts {
			profile := ""
			if *profiles != "" {
				profile = filepath.Join(*profiles, fmt.Sprintf("%s-%d.pprof", work.name, workers))
			}
			got, limit := o.measure(work, workers, profile), rig.MeasureLimits(dir, recordBytes, 0)
			fmt.Printf("%-12s %7d %6.0f %14.2f %12d %7.2f %7.2f | %5.0f %7.0f %6.0f\n", work.name, workers,
				got.ours.cpu, got.ours.cpu/(limit.Sign+limit.Verify), got.allocations, got.ours.p50, got.ours.p99, limit.Sign, limit.Verify, limit.Fsync)
			if peer := got.peer; work.peer.step != nil {
				fmt.Printf("  %-10s %7d %6.0f %14.2f %12s %7.2f %7.2f | ours / peer = %.2f\n", work.peer.name, workers,
					peer.cpu, peer.cpu/(limit.Sign+limit.Verify), "", peer.p50, peer.p99, got.ours.cpu/peer.cpu)
			}
		}
	}
	fmt.Println("\nLimits: one P-256 signature, one check of it, one append with fsync. PostgreSQL's own CPU is not counted.")
}
