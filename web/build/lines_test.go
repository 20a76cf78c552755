package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/testenv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func TestAProgramRunsWithoutItsLines(t *testing.T) {
	node, path := testenv.Program(t, "node"), filepath.Join(t.TempDir(), "unwind.wasm")
	if err := compile("./testdata", path); err != nil {
		t.Fatal(err)
	}
	loader := filepath.Join(testorg.Must(loaderFolder()), "wasm_exec_node.js")
	run := exec.Command(node, loader, path)
	run.Env = []string{} // The loader has little room for one.
	out, _ := run.CombinedOutput()
	if text := string(out); !strings.HasPrefix(text, "10000\n") || !strings.Contains(text, "main.main.func2()") || strings.Contains(text, ".go:") {
		t.Error(text)
	}
}
