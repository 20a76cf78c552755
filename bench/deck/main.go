//go:build unix

// Command deck measures package crdt beside Bento's engine:
//
//	go run ./bench/deck -traces TRACES -bento ENGINE
//
// TRACES holds sveltecomponent.json.gz, of github.com/josephg/editing-traces. ENGINE is
// an ES module for Node that exports what Bento's slides/src/sync/crdt.ts does.
//
// Each job starts with a document in memory, takes bytes and ends with bytes, so that
// neither side gains by putting off parsing or rendering. Every result is checked.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

//go:embed bento.mjs
var bentoScript string

// slowRun is how long a run must take for one to be enough.
const slowRun = 2 * time.Second

func main() {
	traces := flag.String("traces", os.Getenv("LANYARD_TRACES"), "the `folder` of the traces; without it that job is left out")
	engine := flag.String("bento", "", "the `module` of Bento's engine")
	only := flag.String("only", "sets,diff,merge,trace", "the jobs to run")
	slides := flag.Int("slides", 100, "the size of the deck")
	rounds := flag.Int("rounds", 7, "how often the engines take turns")
	flag.Parse()
	runtime.GOMAXPROCS(1) // or idle collector threads would count as work

	var bento measurer
	if *engine != "" {
		bento = startBento(*engine)
	}
	fmt.Printf("%-44s %10s %10s %8s\n", "median CPU ms", "lanyard", "bento", "ratio")
	for name := range strings.SplitSeq(*only, ",") {
		switch name {
		case "sets":
			compare(setsJob(*slides), bento, *rounds)
		case "diff":
			compare(diffJob(*slides), bento, *rounds)
		case "merge":
			compare(mergeJob(*slides), bento, *rounds)
		case "trace":
			if *traces != "" {
				compare(traceJob(*traces), bento, *rounds)
			}
		default:
			fmt.Fprintf(os.Stderr, "there is no job %q\n", name)
			os.Exit(2)
		}
	}
}

// A measurer does a job several times, and returns the mean time and the last result.
type measurer func(job) (millis float64, result string)

// compare prints a row for each kind of room that the job can happen in.
func compare(j job, bento measurer, rounds int) {
	engines := []measurer{bento, own(false), own(true)}
	if j.Kind == "merge" {
		engines = engines[:2] // An ordered room has one log, and so no forks.
	}
	times := make([][]float64, len(engines))
	for round := range 1 + rounds {
		for i, measure := range engines {
			if measure == nil {
				continue
			}
			millis, result := measure(j)
			if !jsonv.Equal(testorg.Must(jsonv.Parse(j.outcome(result))), jsonv.Value(j.want)) {
				panic(fmt.Sprintf("%s: engine %d ended in another document", j.name, i))
			}
			slow := millis > float64(slowRun.Milliseconds())
			if slow {
				engines[i] = nil
			}
			if slow || round > 0 { // The first round warms up.
				times[i] = append(times[i], millis)
			}
		}
	}
	for i, label := range []string{"", ", ordered"}[:len(engines)-1] {
		ours := median(times[1+i])
		if fmt.Printf("%-44s %10.2f", j.name+label, ours); bento != nil {
			fmt.Printf(" %10.2f %7.1f×", median(times[0]), median(times[0])/ours)
		}
		fmt.Println()
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func own(ordered bool) measurer {
	return func(j job) (float64, string) {
		docs := make([]*crdt.Doc, j.Runs)
		for i := range docs {
			if ordered {
				docs[i] = testorg.Must(crdt.LoadOrdered([]byte(j.Document), ann))
			} else {
				docs[i] = testorg.Must(crdt.Resume([]byte(j.Document), []byte(j.State)))
			}
			docs[i].JSON() // It is on show.
		}
		input, state := []byte(j.Input), []byte(j.InputState)
		var result []byte
		runtime.GC()
		start := rig.CPUTime()
		for _, doc := range docs {
			result = run(j.Kind, doc, input, state)
		}
		return rig.Micros(rig.CPUTime()-start, j.Runs) / 1000, string(result)
	}
}

// run is what bento.mjs does too.
func run(kind string, doc *crdt.Doc, input, state []byte) []byte {
	switch kind {
	case "diff":
		return crdt.EncodeOps(testorg.Must(doc.Diff(input, ann)))
	case "merge":
		rig.Check(doc.Merge(testorg.Must(crdt.Resume(input, state))))
	default:
		doc.Apply(testorg.Must(crdt.DecodeOps(input)))
	}
	return doc.JSON()
}

// startBento starts Node, which ends with this program.
func startBento(engine string) measurer {
	node := exec.CommandContext(context.Background(), "node", "--expose-gc", "--input-type=module", "--eval", bentoScript, testorg.Must(filepath.Abs(engine)))
	node.Stderr = os.Stderr
	in, out := json.NewEncoder(testorg.Must(node.StdinPipe())), json.NewDecoder(testorg.Must(node.StdoutPipe()))
	rig.Check(node.Start())
	return func(j job) (float64, string) {
		var answer struct {
			Millis float64
			Result string
		}
		rig.Check(cmp.Or(in.Encode(j), out.Decode(&answer)))
		return answer.Millis, answer.Result
	}
}
