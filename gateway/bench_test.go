//go:build unix

package gateway_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/testdb"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func reportCPU(b *testing.B, before time.Duration) {
	b.ReportMetric(float64((cpuTime()-before).Microseconds())/float64(b.N), "cpu-µs/op")
}

// BenchmarkGroupRemoval takes 1,000 people, who each hold a certificate through a
// group, out of that group in one change, and publishes the revocations.
func BenchmarkGroupRemoval(b *testing.B) {
	s := gatewaytest.Start(b, testdb.SQLite(b))
	s.FillTo(50_000, 0)
	ok(b, s.Store.Write(b.Context(), func(tx *store.Tx) error {
		return tx.DB.Exec("UPDATE grants SET kind = 'group', provider = 'corp', name = 'g0' WHERE kind = 'everyone'").Error
	}))
	next, before := 10_000, cpuTime() // those below own the rooms
	for b.Loop() {
		if next == 50_000 {
			b.Skip("the group has run out: use -benchtime 40x or less")
		}
		accounts := make([]string, 1000)
		for i := range accounts {
			accounts[i], next = fmt.Sprint("a", next), next+1
		}
		must(s.Directory.UpdateGroup(b.Context(), operator, "corp", "g0", func(e *directory.GroupEdit) error { return e.Remove(accounts...) }))
	}
	reportCPU(b, before)
	if listed := len(must(store.All[store.Revocation](s.View().DB))); listed != 1000*b.N {
		b.Errorf("%d certificates were revoked", listed)
	}
}
