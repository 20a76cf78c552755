package crdt

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestRegistersBehaveAsAMap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var regs registers
	model := map[string]register{}
	for step := range uint64(5000) {
		key := strconv.Itoa(rng.IntN(2 * fewRegisters)) // Half are set, so the index comes and goes.
		if rng.IntN(2) == 0 {
			model[key] = register{at: stamp{step + 1, "a"}}
			regs.put(key, model[key])
		} else {
			delete(model, key)
			regs.remove(key)
		}
		regs = regs.clone()
		for key, want := range model {
			if got := regs.get(key); got != want {
				t.Fatalf("step %d: %s is %v, not %v", step, key, got, want)
			}
		}
		if len(regs.list) != len(model) || regs.get(key) != model[key] {
			t.Fatalf("step %d: %d registers, not %d", step, len(regs.list), len(model))
		}
	}
}
