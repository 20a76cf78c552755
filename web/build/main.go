// Command build compiles the client to WebAssembly, and writes it to web/dist with Go's
// loader. Run it from the repository's root, or as `make web`.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const dist = "web/dist"

// inlined is the packages whose inner loops need inlining. Elsewhere it mostly adds size.
var inlined = []string{
	"runtime", "internal/...", "math/bits", "unicode/utf8", "crypto/internal/fips140deps/...",
	"crypto/internal/fips140/nistec/...", "crypto/internal/fips140/bigmod", "crypto/internal/fips140/sha256", "crypto/internal/fips140/aes/...",
	"github.com/lanyard-sso/lanyard/internal/jsonv",
}

func main() {
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, "build the browser client:", err)
		os.Exit(1)
	}
}

func build() error {
	path := filepath.Join(dist, "lanyard.wasm")
	if err := compile("./web/wasm", path); err != nil {
		return err
	}
	wasm, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	folder, err := loaderFolder()
	if err != nil {
		return err
	}
	loader, err := os.ReadFile(filepath.Join(folder, "wasm_exec.js"))
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is valid.
	// Parts of a module differ so much that each packs better with codes of its own.
	for part := range slices.Chunk(wasm, 64<<10) {
		_, _ = zip.Write(part) // Close returns any error.
		_ = zip.Flush()
	}
	err = errors.Join(zip.Close(), os.WriteFile(path+".gz", packed.Bytes(), 0o644), os.WriteFile(filepath.Join(dist, "wasm_exec.js"), loader, 0o644))
	if err != nil {
		return err
	}
	fmt.Printf("%s: %.2f MB, %.2f MB gzipped\n", path, float64(len(wasm))/1e6, float64(packed.Len())/1e6)
	return nil
}

// compile writes a main package to path, as small as it gets.
func compile(pkg, path string) error {
	_ = os.Remove(path) // The compiler would take it for up to date, and keep it.
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-gcflags=all=-l"}
	for _, pattern := range inlined {
		args = append(args, "-gcflags="+pattern+"=")
	}
	cmd := exec.Command("go", append(args, "-o", path, pkg)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOEXPERIMENT=nosizespecializedmalloc"), os.Stderr
	if err := cmd.Run(); err != nil {
		return err
	}
	wasm, err := os.ReadFile(path)
	if err == nil {
		wasm, err = shrink(wasm)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, wasm, 0o644)
}

func loaderFolder() (string, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	return filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm"), err
}
